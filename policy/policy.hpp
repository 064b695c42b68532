#pragma once

#include "model/settings.hpp"
#include "policy/links.hpp"

#include <string>
#include <vector>

namespace halo {

/// The [match] table. Each list that has globs must have one that fits.
struct Match {
    std::vector<std::string> exe;
    std::vector<std::string> unit;
    std::vector<std::string> user;
    std::vector<std::string> container;
    std::vector<std::string> image;
    std::vector<std::string> cgroup;

    bool operator==(const Match&) const = default;
};

struct Policy {
    /// For a wrong file, `match` covers all that it may be meant for, and `tune` means nothing.
    enum class Standing : std::uint8_t { Right, Wrong, NewlyWrong };

    std::string source; ///< its file
    Match match;
    TuneSettings tune;
    Standing standing = Standing::Right;
    /// Where its links have led. A process goes on matching when a link moves on to the next release.
    mutable std::set<ResolvedGlob> followed;
};

} // namespace halo
