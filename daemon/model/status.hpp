#pragma once

#include <sys/types.h>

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
    std::string state;                 ///< "untouched", "observed", "profiling", "tuning" or "tuned"
    std::optional<std::string> reason; ///< why it is left alone, and the remedy
    std::optional<std::string> policy; ///< the file that matched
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
};

struct Status {
    pid_t pid = 0;
    bool paused = false;
    double budget_cpu = 0;    ///< in cores
    double cpu_seconds = 0;   ///< spent by the daemon and its workers
    double saved_seconds = 0; ///< by winners
    double lost_seconds = 0;  ///< by programs, in experiments
    std::vector<ProcessStatus> processes;
    std::vector<SectionStatus> sections;
    std::vector<ProcessStatus> ended; ///< the latest that a policy matched and that were left alone
};

} // namespace halo
