#pragma once

#include "admit/process.hpp"
#include "sample/sampler.hpp"

#include <map>

namespace halo {

/// The processes that halod knows. It measures their heat, and says when each is to be looked at.
class Roster {
public:
    /// What is due after a step.
    struct Due {
        std::vector<pid_t> forgotten; ///< these are gone, or have long been cold
        std::vector<pid_t> looks;
    };

    /// Adds the process, unless it is known.
    Process& track(pid_t pid, Time now);
    /// Null if it is not known.
    [[nodiscard]] Process* find(pid_t pid);
    void erase(pid_t pid) { processes_.erase(pid); }
    [[nodiscard]] std::map<pid_t, Process>& all() { return processes_; }
    [[nodiscard]] const std::map<pid_t, Process>& all() const { return processes_; }

    Process& note_sample(pid_t pid, Time now);
    /// A program that may have a stored winner has started, and is looked at after `delay`.
    void note_arrival(const Exec& exec, Seconds delay, Time now);
    /// The child, if it may have inherited new code; else null.
    Process* note_fork(const Fork& fork, Time now);

    Due step(Time now);
    /// When the next step has anything to do.
    [[nodiscard]] Time next_step() const { return next_step_; }
    /// Returns whether the look is worth its cost. `is_known` says if the program at a path has been hot.
    static bool begin_look(Process& process, const std::function<bool(const std::string&)>& is_known);
    void end_look(Process& process, Time now);
    /// At the next step, if it is hot then.
    void look_soon(Process& process, Time now);

private:
    void count_kin(Time now);

    std::map<pid_t, Process> processes_;
    Time next_step_{};
    Time next_census_{};
};

} // namespace halo
