#pragma once

#include "engine/instance.hpp"

#include <array>

namespace halo {

/// Two versions of a section taking turns inside live processes, at a pace that each can afford.
class Trial {
public:
    struct Version {
        std::string name;
        const Image* image = nullptr; ///< null for the original code
    };

    struct Plan {
        unsigned section = 0;
        const FunctionRecord* root = nullptr;
        Version harness;
        std::array<Version, 2> arms; ///< the first is the one that is in
        unsigned block_calls = 1;
        Seconds block{}; ///< how long a block is expected to take
        double feared_slowdown =
            1;              ///< extra time of the second arm, as a share of the first's, until measured
        unsigned burst = 0; ///< if set, this many pairs are granted at once, so that they are consecutive
    };

    /// The CPU seconds of one block under each arm.
    struct Pair {
        std::array<double, 2> seconds;
        unsigned first_arm;
    };

    Trial(Plan plan, Services& services, Time now);
    Trial(const Trial&) = delete;
    /// The harness goes back to passing every call to the first arm.
    ~Trial();

    void enlist(const std::shared_ptr<Instance>& instance, Time now);
    /// Collects the pairs that have finished, and grants more.
    std::vector<Pair> step(Time now);

    [[nodiscard]] bool includes(const Instance& instance) const;
    [[nodiscard]] std::shared_ptr<Instance> first_instance() const;
    /// No process has called the root for long.
    [[nodiscard]] bool stalled(Time now) const;
    [[nodiscard]] bool deserted(Time now) const { return runners_.empty() || stalled(now); }

private:
    struct Runner {
        std::weak_ptr<Instance> instance;
        std::uint32_t epoch = 0;
        int outstanding = 0; ///< pairs granted and not yet seen
        unsigned pairs = 0;
        Time heard{};
    };

    void collect(Runner& runner, Instance& instance, Time now, std::vector<Pair>& pairs);
    void grant(Runner& runner, Instance& instance, Time now);
    [[nodiscard]] Seconds expected_pair() const;

    Plan plan_;
    Services& services_;
    std::vector<Runner> runners_;
    Time progressed_;
    unsigned pairs_ = 0;
    double measured_ = 0;
    double lost_ = 0;
};

} // namespace halo
