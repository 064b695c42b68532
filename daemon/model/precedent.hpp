#pragma once

#include "model/configuration.hpp"

#include <vector>

namespace halo {

/// What a section is compared with others by.
struct Traits {
    static constexpr std::size_t max_dna = 512;
    static constexpr std::size_t max_features = 64;

    /// A capital letter for each instruction in the hot blocks of its hottest function.
    std::string dna;
    /// From 0 to 1. Those from hardware counters are absent on a machine without any.
    std::map<std::string, double> features;

    bool operator==(const Traits&) const = default;
};

/// What one configuration did for one section.
struct Finding {
    Configuration configuration;
    double speedup = 1; ///< over the original code

    bool operator==(const Finding&) const = default;
};

/// A section that has been searched, as a guide for others.
struct Precedent {
    Traits traits;
    std::vector<Finding> findings; ///< the best few, the winner first
    /// It has the names of the section that it was looked up for, and so is likely another release of it.
    bool namesake = false;

    bool operator==(const Precedent&) const = default;
};

} // namespace halo
