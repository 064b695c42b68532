#pragma once

#include "model/fleet.hpp"

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace halo {

/// Names and paths in these types come from programs: they may hold any byte.
struct ProcessStatus {
    pid_t pid = 0;
    uid_t uid = 0;
    std::string exe;
    double cpu_percent = 0;
    std::string state; ///< "untouched", "observed", "held-out", "profiling", "tuning" or "tuned"
    std::optional<std::string> reason; ///< why it is left alone, and the remedy
    std::optional<std::string> policy; ///< the file that matched
    std::optional<std::string> unit;   ///< systemd's
    double speedup = 1;                ///< of the whole process, in CPU time
    std::optional<std::string> container;
    std::optional<std::string> container_image; ///< as Container::kind() gives it
};

/// A trial of some version against the code that is in.
struct TrialStatus {
    /// "challenge"; "audit", of the original code; or "ablation", of the winner less one of its knobs.
    std::string purpose;
    std::string challenger; ///< its configuration, for people
    unsigned pairs = 0;
    double ratio = 1; ///< the challenger's speed over that of the code that is in
};

struct SectionStatus {
    std::string id;
    uid_t uid = 0;
    std::string exe;
    std::string root; ///< demangled
    /// "profiling" and "tuning" are work in progress. "tuned" (a winner runs), "original" (nothing beat the
    /// original code) and "declined" are at rest.
    std::string state;
    std::optional<std::string> reason;
    double speedup = 1;
    unsigned trials = 0;
    double cpu_percent = 0;
    unsigned functions = 0;
    std::string configuration; ///< of the winner; empty without one
    bool is_image = false;     ///< it is a program's whole hot set, and `speedup` is the whole program's
    std::vector<std::string> libraries; ///< the names of those whose code it recompiles
    std::optional<TrialStatus> trial;   ///< the one that is running
    double new_code_seconds = 0;        ///< of CPU time that was sampled in its winners
    bool stalled = false;               ///< it has work to do, and has long made no progress
    std::optional<std::string> pinned;  ///< a configuration
    std::vector<std::string> banned;
    std::optional<std::string> container_image;
};

/// What Halo has done for one executable of one user, on the host or in like containers, with its libraries.
struct ProgramGain {
    std::string id;
    uid_t uid = 0;
    std::string exe;
    double cpu_percent = 0;
    double speedup = 1; ///< of the whole program, in CPU time
    /// With `high`, a 90% interval. There is none until each of its winners has been checked.
    std::optional<double> low;
    std::optional<double> high;
    double spent_seconds = 0; ///< by halod, its workers and the experiments, over all restarts
    double saved_seconds = 0;
    std::string activity; ///< what Halo is doing or waiting for; empty if it only checks the winners
    /// Until the savings are likely to have paid for all; 0 if they have, and nothing if they never will.
    std::optional<double> payback_seconds;
    std::optional<std::string> container_image;
};

/// A program that is kept on its original code, because a process of it died of a fault with new code in it.
struct Quarantine {
    uid_t uid = 0;
    std::string exe;
    std::string section;       ///< the ID of the one that was most likely at fault
    std::string root;          ///< of that section
    std::string configuration; ///< of the code that it ran
    std::string signal;        ///< such as "SIGSEGV"
    std::int64_t time = 0;     ///< in seconds since the epoch

    bool operator==(const Quarantine&) const = default;
};

/// The code that a section's processes run has changed.
struct Change {
    enum class Kind : std::uint8_t { Swapped, Reverted };

    Kind kind = Kind::Swapped;
    std::string section; ///< its ID
};

struct Status {
    pid_t pid = 0;
    bool paused = false;
    bool reverted = false;    ///< some revert stands
    std::int64_t started = 0; ///< in seconds since the epoch
    double budget_cpu = 0;    ///< in cores
    std::uint64_t budget_memory = 0;
    std::uint64_t memory = 0;                 ///< resident bytes of the daemon and its workers
    double cpu_percent = 0;                   ///< their recent use of one core, sampling included
    std::optional<std::string> backing_off;   ///< why compiles wait, if the machine is under pressure
    std::vector<std::string> policies;        ///< the files in force, in the order in which they are tried
    std::vector<std::string> config_errors;   ///< of the last attempt to read the configuration
    std::optional<std::string> store_trouble; ///< why the state directory cannot be kept up to date
    double cpu_seconds = 0;                   ///< spent by the daemon and its workers
    double saved_seconds = 0;                 ///< by winners
    double lost_seconds = 0;                  ///< by programs, in experiments
    std::vector<ProcessStatus> processes;
    std::vector<SectionStatus> sections;
    std::vector<ProcessStatus> ended; ///< the latest that a policy matched and that were left alone
    std::vector<Quarantine> quarantined;
    std::optional<FleetStatus> fleet;
    bool partial = false;           ///< the bus has left out what is not the caller's
    std::vector<ProgramGain> gains; ///< the busiest first
    unsigned compiler_crashes = 0;
};

} // namespace halo
