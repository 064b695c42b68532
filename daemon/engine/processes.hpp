#pragma once

#include "admit/admission.hpp"
#include "admit/roster.hpp"
#include "engine/programs.hpp"
#include "report/recent_samples.hpp"

namespace halo {

/// Follows the lives of the machine's processes. It joins those that are admitted to their programs, and
/// takes the new code out again when a policy, a crash or the operator calls for that.
class Processes {
public:
    /// What decides whether a process may be touched. The references must outlive the object.
    struct Authorities {
        PolicyLookup policy;
        Orders& orders;
        Store& store;
        Witness* witness = nullptr;
        std::optional<pid_t> ancestor; ///< of a private daemon's processes
    };

    Processes(Sampler& sampler, ElfCache& files, Invitations& invitations, Authorities authorities,
              Program::MakeParts make_parts);

    /// Takes charge of a process in which an earlier halod may have left code.
    void adopt(pid_t pid, Time now);
    void handle(const SamplerEvent& event, Time now);
    /// Measures the processes, and examines those that have become hot. Returns when more is due.
    Time step(Time now);
    /// Leaves word of the new code in each process, in case halod is down when one crashes.
    void brief_witness();
    /// Acts on the crashes that no event has told of.
    void hear_witness(Time now);
    /// Looks at all processes again, now that the store can be read.
    void reconsider(Time now);

    [[nodiscard]] Programs& programs() { return programs_; }
    [[nodiscard]] const Programs& programs() const { return programs_; }
    [[nodiscard]] const RecentSamples& samples() const { return samples_; }
    /// Fills in the processes, live and ended, and the quarantines.
    void report(Status& status) const;

    void set_policy(PolicyLookup policy, Time now);
    /// `target` is a PID, a path, or empty for all.
    void revert(const std::string& target, Time now);
    /// Ends the reverts and the pause.
    void resume();
    void forget(const std::string& exe, Time now);

private:
    void on(const Sample& sample, Time now);
    void on(const Exec& exec, Time now);
    void on(const Fork& fork, Time now);
    void on(const Exit& exit, Time now);

    [[nodiscard]] bool knows(const std::string& exe) const;
    [[nodiscard]] std::optional<ProcessStatus> status_of(const Process& process) const;
    /// Brings a process's policy, instances and reason up to date.
    void examine(Process& process, Time now);
    void admit_or_refuse(Process& process, Time now);
    void observe(Process& process);
    /// Puts a process back on its original code, and lets go of it.
    void release(Process& process, std::string_view cause, Time now);
    void remove(pid_t pid, Time now);
    void enforce(const Quarantines::Begun& quarantine, Time now);

    Sampler& sampler_;
    ElfCache& files_;
    Orders& orders_;
    const Store& store_;
    Quarantines quarantines_;
    Admission admission_;
    Arrivals arrivals_;
    // Instances refer to their processes, so they end first.
    Roster roster_;
    Programs programs_;
    RecentSamples samples_;
    EndedProcesses ended_;
};

} // namespace halo
