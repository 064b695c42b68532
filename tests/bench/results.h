// What a race measured, and the JSON file that keeps it.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace halo::bench {

/// A short stretch of a warm-up.
struct Interval {
    double end = 0;               ///< Wall seconds since the program was ready.
    double seconds = 0;           ///< The CPU time of its laps.
    double reference_seconds = 0; ///< What o2 needs for as many.

    double speedup() const { return reference_seconds / seconds; }
};

struct Warmup {
    std::vector<Interval> intervals;
    bool settled = false;
    double halo_cpu_seconds = 0;
    double peak_megabytes = 0;
    double reported_speedup = 0;
    double ledger_seconds = 0; ///< What Halo says that it saved, less what it lost in trials.
    int trials = 0;
};

struct PeerResult {
    std::string error; ///< If there is one, the timings are void.
    double build_cpu_seconds = 0;
    std::uintmax_t file_bytes = 0;
    double lap_seconds = 0;
    double speedup = 0; ///< Over o2: the median of the rounds' ratios, or 0 if it was not raced.
    Warmup warmup;      ///< Empty unless the peer is tuned.
};

struct ProgramResult {
    std::string name;
    std::string group;
    std::map<std::string, PeerResult> peers;

    /// Null unless the peer finished the race.
    const PeerResult* finisher(const std::string& peer) const;
    std::optional<double> speedup(const std::string& peer, const std::string& over = "o2") const;
    bool failed() const;
};

using Results = std::vector<ProgramResult>;

Results load_results(const std::filesystem::path& file);
void save_results(const Results& results, const std::filesystem::path& file);

/// Replaces the program's row, or adds one.
void merge(Results& results, const ProgramResult& result);

} // namespace halo::bench
