#pragma once

#include "admit/process.hpp"
#include "model/status.hpp"

#include <deque>
#include <span>

namespace halo {

/// How the tuning of one module of a process stands.
struct ModuleState {
    std::string reason;       ///< why it has no section that can be tuned, if that is known
    bool has_section = false; ///< that is not declined
    bool at_work = false;     ///< some hot section is still being profiled or searched
    bool runs_winner = false;
    double saving = 0; ///< of its winners, as a share of the CPU time that the process uses
};

/// Nothing unless the process is hot or holds new code.
std::optional<ProcessStatus> status_of(const Process& process, std::span<const ModuleState> modules);

/// The latest processes that a policy matched and that ended without being tuned, since a short job is gone
/// before anyone can ask why.
class EndedProcesses {
public:
    static constexpr std::size_t most_kept = 16;
    static constexpr Seconds kept_for = 10min;

    /// It replaces what is known of earlier runs of that program by that user.
    void add(ProcessStatus last, Time now);
    void trim(Time now);
    /// The latest first.
    [[nodiscard]] std::vector<ProcessStatus> list() const;

private:
    std::deque<std::pair<Time, ProcessStatus>> ended_;
};

} // namespace halo
