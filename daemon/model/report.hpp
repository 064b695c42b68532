#pragma once

#include "model/story.hpp"

#include <array>

namespace halo {

/// What Halo can do about some code.
enum class Reach : std::uint8_t {
    Tuned,     ///< it is Halo's own new code
    Reachable, ///< it was built with halo-cc
    Rebuild,   ///< it is in a program's executable, but was not built with halo-cc
    Library,   ///< the same in a library
    Unknown,
};

inline constexpr std::array reach_names{"tuned", "reachable", "rebuild", "library", "unknown"};

/// A function in one chain of calls.
struct Flame {
    int parent = -1;  ///< an earlier one of the same program, or -1
    std::string name; ///< a symbol, not demangled; or a file's name in brackets
    Reach reach = Reach::Unknown;
    double seconds = 0; ///< of CPU, with its callees
};

/// Where the processes of one program and user have lately spent their time.
struct ProgramTime {
    uid_t uid = 0;
    std::string exe; ///< empty for all that are too brief, or too light, to be named
    unsigned processes = 0;
    std::vector<double> seconds = std::vector<double>(reach_names.size()); ///< by Reach
    std::vector<Flame> flames;
};

/// The totals of a Status at one time.
struct LedgerEntry {
    double time = 0; ///< in seconds since the epoch
    double saved_seconds = 0;
    double cpu_seconds = 0;
    double lost_seconds = 0;
};

struct SectionTrials {
    std::string id;
    std::vector<TrialRecord> trials;
};

struct Report {
    static constexpr std::size_t most_programs = 200;
    static constexpr std::size_t most_flames = 5000;
    static constexpr std::size_t most_timelines = 100;

    Status status;
    double window = 0;                    ///< the seconds over which the samples were taken
    std::vector<ProgramTime> programs;    ///< the hottest first
    std::vector<SectionTrials> timelines; ///< of the hottest sections
    std::vector<LedgerEntry> ledger;      ///< since halod started, up to now
};

} // namespace halo
