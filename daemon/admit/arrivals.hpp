#pragma once

#include "sample/sampler.hpp"

#include <map>
#include <unordered_map>

namespace halo {

/// Decides which execs wake halod: those of programs that it knows, so that they start on their winners, and
/// those of programs whose runs are too brief to be measured one by one, but hot together.
///
/// Attaching costs a few milliseconds, so a program with brief runs is hurried to only as far as that pays.
class Arrivals {
public:
    static constexpr Seconds brief_run = 50ms;

    /// What a run to which halod has hurried says of the next.
    struct Prospect {
        double saving = 0; ///< by its winners, as a share of its time
        bool is_at_work = false;
    };
    /// Is told whether the execs of a name are to wake halod.
    using SetUrgent = std::function<void(const std::string&, bool)>;

    explicit Arrivals(SetUrgent set_urgent) : set_urgent_(std::move(set_urgent)) {}

    /// Halo has work or code for this program.
    void expect(const std::string& exe);
    /// Ends all rests, since what was found out may no longer hold.
    void reconsider();

    /// How soon the process is to be looked at; nothing if only once it is found to be hot.
    std::optional<Seconds> began(const Exec& exec);
    void sampled(pid_t pid, Seconds weight);
    void ended(pid_t pid, Seconds age, Prospect prospect, Time now);
    /// Whether halod has hurried to a process of a program that it does not know yet.
    [[nodiscard]] bool is_probing(pid_t pid) const;
    /// Returns when more is due.
    Time step(Time now);

private:
    struct Name {
        bool is_known = false;
        bool is_urgent = false;
        unsigned brief_runs = 0;  ///< in a row
        unsigned futile_runs = 0; ///< likewise
        double cores = 0;         ///< of its short runs
        Time measured{};
        Seconds rest{};
        std::optional<Time> rests_until;
    };
    struct Run {
        std::string name;
        bool is_hurried = false;
        bool is_probe = false;
        Seconds sampled{};
    };

    void update(const std::string& text, Name& name);

    SetUrgent set_urgent_;
    std::map<std::string, Name> names_;
    std::unordered_map<pid_t, Run> runs_;
    Time next_step_ = Time::max();
};

} // namespace halo
