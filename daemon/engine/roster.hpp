#pragma once

#include "engine/program.hpp"
#include "profile/sampler.hpp"

#include <set>

namespace halo {

/// The processes that halod knows, and the programs in them. It decides which may be touched, and says why
/// not.
class Roster {
public:
    Roster(Services& services, Sampler& sampler, PolicyLookup policy)
        : services_(services), sampler_(sampler), policy_(std::move(policy)) {}

    void handle(const SamplerEvent& event, Time now);
    /// Measures the processes, and examines those that have become hot. Returns when more is due.
    Time step(Time now);

    [[nodiscard]] std::vector<Program*> programs() const;
    [[nodiscard]] std::vector<ProcessStatus> status() const;
    Regions admit(std::string_view token);

    void set_policy(PolicyLookup policy, Time now);
    /// `target` is a PID, a path, or empty for all.
    void revert(const std::string& target, Time now);
    void end_reverts();
    void forget(const std::string& exe, Time now);

private:
    void on(const Sample& sample, Time now);
    void on(const Exec& exec, Time now);
    void on(const Fork& fork, Time now);
    void on(const Exit& exit, Time now);

    Process& track(pid_t pid, Time now);
    void examine(Process& process, Time now);
    void adopt_modules(Process& process, Time now);
    /// Puts a process back on its original code, and lets go of it.
    void release(Process& process, Time now);
    [[nodiscard]] bool is_reverted(const Process& process) const;
    [[nodiscard]] std::string why_untouched(const Process& process) const;
    void drop_old_programs(Time now);

    Services& services_;
    Sampler& sampler_;
    PolicyLookup policy_;
    // Instances refer to their programs, so processes end first.
    std::map<std::string, std::unique_ptr<Program>> programs_;
    std::map<pid_t, Process> processes_;
    std::set<std::string> reverted_;
    Time due_{};
};

} // namespace halo
