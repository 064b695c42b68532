#pragma once

#include "engine/custody.hpp"
#include "engine/recent_samples.hpp"

#include <deque>

namespace halo {

/// The processes that halod knows: it follows their lives, measures their heat, and has the hot ones
/// examined.
class Roster {
public:
    Roster(Services& services, Sampler& sampler, PolicyLookup policy, Admission admission)
        : services_(services), sampler_(sampler), arrivals_(sampler),
          custody_(services, sampler, arrivals_, std::move(policy), admission) {}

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

    [[nodiscard]] std::vector<Program*> programs() const { return custody_.programs(); }
    [[nodiscard]] std::vector<ProcessStatus> status() const;
    [[nodiscard]] std::vector<ProcessStatus> ended() const;
    [[nodiscard]] std::vector<Quarantine> quarantined() const { return custody_.quarantines().list(); }
    [[nodiscard]] const RecentSamples& samples() const { return samples_; }
    Regions admit(std::string_view token);

    void set_policy(PolicyLookup policy, Time now);
    /// `target` is a PID, a path, or empty for all.
    void revert(const std::string& target, Orders& orders, Time now);
    void end_reverts(Orders& orders);
    void forget(const std::string& exe, Time now);

private:
    void on(const Sample& sample, Time now);
    void on(const Exec& exec, Time now);
    void on(const Fork& fork, Time now);
    void on(const Exit& exit, Time now);

    Process& track(pid_t pid, Time now);
    void count_kin(Time now);
    void examine(Process& process, Time now);
    void observe(Process& process);
    void remove(pid_t pid, Time now);
    void quarantine(Process& crashed, Time now);
    void enforce_quarantines(const std::set<std::string>& programs, Time now);

    Services& services_;
    Sampler& sampler_;
    RecentSamples samples_;
    Arrivals arrivals_;
    // Instances refer to their programs, so processes end first.
    Custody custody_;
    std::map<pid_t, Process> processes_;
    std::deque<std::pair<Time, ProcessStatus>> refused_; ///< by the time of their end, the latest first
    Time due_{};
    Time next_census_{};
};

} // namespace halo
