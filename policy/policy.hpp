#pragma once

#include "model/settings.hpp"

#include <string>
#include <vector>

namespace halo {

/// The [match] table. Each list that has globs must have one that fits.
struct Match {
    std::vector<std::string> exe;
    std::vector<std::string> unit;
    std::vector<std::string> user;

    bool operator==(const Match&) const = default;
};

struct Policy {
    std::string source; ///< its file
    Match match;
    TuneSettings tune;
};

} // namespace halo
