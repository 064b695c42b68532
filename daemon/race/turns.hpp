#pragma once

#include "attach/instance.hpp"
#include "model/trial.hpp"
#include "race/block_timer.hpp"

#include <array>

namespace halo {

/// Two versions of a section taking turns inside live processes, at a pace that each can afford. That yields
/// the times for a trial, and it is also how calls are timed and how an instrumented version gets to run.
class Turns {
public:
    struct Plan {
        SectionRoot section;
        Version harness;
        std::array<Version, 2> arms; ///< the first is the one that is in
        unsigned block_calls = 1;
        Seconds block{}; ///< how long a block is expected to take
        /// The extra time of the second arm, as a share of the first's, until that has been measured.
        double feared_slowdown = 1;
        unsigned burst = 0;    ///< if set, this many pairs are granted at once, so that they are consecutive
        bool warms_up = false; ///< a process's first pair, which meets cold code, is left out
        bool starts_small = true; ///< the second arm may be far slower than feared
        double speedup = 1;       ///< of the first arm over the original code
    };

    Turns(Plan plan, BlockTimer& timer, Time now);
    Turns(const Turns&) = delete;
    /// The harness goes back to passing every call to the first arm.
    ~Turns();

    /// Returns whether it has joined.
    bool enlist(const std::shared_ptr<Instance>& instance, Time now);
    /// Lets all processes go, and keeps what it has learned for those that join later.
    void dismiss();
    /// Collects the pairs that have finished, and grants more.
    std::vector<BlockPair> step(Time now);
    /// What the processes have lost since the last call.
    Seconds take_loss() { return std::exchange(unreported_loss_, {}); }

    [[nodiscard]] bool includes(const Instance& instance) const;
    [[nodiscard]] std::shared_ptr<Instance> first_instance() const;
    [[nodiscard]] const std::string& second_arm() const { return plan_.arms[1].name; }
    [[nodiscard]] bool is_measuring() const;
    /// Whether a version shares its loops among threads.
    [[nodiscard]] bool has_threads() const;
    /// Whether it has had time for some pairs since the last process joined.
    [[nodiscard]] bool has_had_its_turn(Time now) const;
    /// It has gone on for long, for want of allowance or of calls.
    [[nodiscard]] bool drags(Time now) const { return now > started_ + 4s; }
    /// No process has called the root for long.
    [[nodiscard]] bool stalled(Time now) const;
    [[nodiscard]] bool deserted(Time now) const { return runners_.empty() || stalled(now); }

private:
    struct Runner {
        std::weak_ptr<Instance> instance;
        std::unique_ptr<Absences::Watch> absences;
        std::uint32_t epoch = 0;
        std::uint64_t harness = 0;
        bool parked = false; ///< its calls bypass the harness, which costs a little for each
        unsigned block_calls = 1;
        int outstanding = 0; ///< pairs granted and not yet seen
        unsigned pairs = 0;
        Time heard{};
    };

    void collect(Runner& runner, Instance& instance, Time now, std::vector<BlockPair>& pairs);
    void grant(Runner& runner, Instance& instance, Time now);
    void park(Runner& runner, Instance& instance, bool parked) const;
    void charge(Instance& instance, Time now, double seconds);
    [[nodiscard]] unsigned small_block() const;
    [[nodiscard]] double expected_loss(unsigned block_calls) const;
    /// Whether the second arm is much slower than the original code, as far as is known.
    [[nodiscard]] bool delays() const;
    [[nodiscard]] Seconds expected_pair() const;

    Plan plan_;
    BlockTimer& timer_;
    std::vector<Runner> runners_;
    Time progressed_;
    Time stepped_;
    Time started_;
    Time joined_{};
    double calls_ = 0; ///< in each arm
    double measured_ = 0;
    double first_arm_ = 0; ///< its part of that
    double lost_ = 0;
    Seconds unreported_loss_{};
};

} // namespace halo
