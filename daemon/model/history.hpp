#pragma once

#include "model/knobs.hpp"
#include "model/precedent.hpp"
#include "model/ruling.hpp"

#include <array>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace halo {

/// One run of the compiler.
struct Attempt {
    Configuration configuration;
    std::string hash;    ///< of the code; empty if the compiler failed
    std::string failure; ///< why it did

    bool operator==(const Attempt&) const = default;
};

/// One distinct piece of code, which several configurations may yield.
struct VersionRecord {
    double speedup = 1;    ///< over the original code; unknown until it has been tried
    unsigned races = 0;    ///< as the challenger
    bool available = true; ///< its code still exists
    double audited = 0;    ///< its speed-up when it last met the original itself; 0 if it has not

    bool operator==(const VersionRecord&) const = default;
};

/// What the search has learned under one live profile.
struct Generation {
    std::vector<Attempt> attempts;
    std::map<std::string, VersionRecord> versions; ///< by hash; always has the champion, never the original
    /// A former champion's configuration, to be compiled before any other.
    std::optional<Configuration> favourite;
    /// The bandit's estimates for experiment, retry and pause.
    std::array<double, 3> rewards{1.0 / 3, 0, 0};
    double fruitless_trials = 0;  ///< since the last win; a compile that leads to no trial counts as a part
    double fruitless_seconds = 0; ///< of compiling, since the last win
    double compile_seconds = 0;
    double race_seconds = 0;
    double proven_speedup = 1;         ///< the highest lower bound from a trial against the original
    bool exhausted = false;            ///< no configuration is left to try
    bool stale = false;                ///< the workload no longer fits the profile
    std::set<std::string> banned_code; ///< the hashes of what banned configurations yield

    bool operator==(const Generation&) const = default;
};

/// All that a section's search needs to go on in a later run.
struct History {
    Generation generation;
    unsigned generations = 1;
    std::string champion; ///< its hash; empty for the original code
    Configuration champion_configuration;
    /// The champion's speed-up at the last audit, or 1 before the first.
    double audited_speedup = 1;
    bool audited = true; ///< no win has been chained onto that figure since
    unsigned trials = 0;
    double typical_compile_seconds = 0;
    Ruling ruling; ///< under which the generation was made

    bool operator==(const History&) const = default;
};

/// Nothing until it has been tried, and 0 if it did not compile.
std::optional<double> speedup_of(const Attempt& attempt, const Generation& generation);
std::optional<double> speedup_of(const Configuration& configuration, const Generation& generation);
/// One for each version that has been tried: the champion's, then the others from the fastest down.
std::vector<Finding> findings_of(const History& history);

/// What a surrogate model learns from.
struct Observation {
    Configuration configuration;
    double log_speedup = 0;
};

} // namespace halo
