#include "sample/frequency.hpp"

#include <gtest/gtest.h>

#include <cmath>
#include <random>

namespace halo {
namespace {

TEST(Sampling, FitsTheBudgetAndTheSlowdownOnAnyMachine) {
    std::mt19937 random(1);
    const auto between = [&](double low, double high) {
        return std::exp(std::uniform_real_distribution(std::log(low), std::log(high))(random));
    };
    for (int round = 0; round < 1000; ++round) {
        const SamplingLimits limits{static_cast<unsigned>(between(1, 512)), between(1e-3, 8),
                                    between(1e-3, 1)};
        for (const auto need : {SamplingNeed::Watching, SamplingNeed::Tuning, SamplingNeed::Exploring}) {
            const unsigned hertz = sampling_frequency(need, limits);
            ASSERT_GE(hertz, 1);
            const double on_each_cpu = hertz > 1 ? hertz * sample_cost.count() : 0;
            EXPECT_LE(on_each_cpu * limits.cpus, need == SamplingNeed::Watching ? 0.001 : limits.budget / 3);
            EXPECT_LE(on_each_cpu + slowdown_for_trials(limits.max_slowdown), limits.max_slowdown);
        }
    }
    EXPECT_EQ(sampling_frequency(SamplingNeed::Exploring, {.cpus = 2, .budget = 1, .max_slowdown = 0.25}),
              499);
}

} // namespace
} // namespace halo
