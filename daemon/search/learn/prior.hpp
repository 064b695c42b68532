#pragma once

#include "model/precedent.hpp"

#include <set>

namespace halo {

/// What is known before a machine has tuned anything: each of some configurations, measured on each of some
/// training programs.
struct Prior {
    struct Program {
        std::string name;
        std::string family; ///< of programs with one shape of loops
        Traits traits;
        bool has_nests = false;       ///< so that the polyhedral settings apply to it
        std::vector<double> speedups; ///< one for each configuration
    };

    /// The one or two features that a voting tree sees.
    using Voter = std::vector<std::string>;

    std::string cpu; ///< on which it was measured
    std::vector<Configuration> configurations;
    std::vector<Program> programs;
    std::vector<Voter> voters;

    /// JSON. parse() throws on anything else.
    static Prior parse(std::string_view text);
    [[nodiscard]] std::string text() const;

    [[nodiscard]] std::vector<Precedent> precedents() const;
    [[nodiscard]] std::set<std::string> families() const;
    /// Leaves one family out, to test the rest on it.
    [[nodiscard]] Prior without(const std::string& family) const;
};

} // namespace halo
