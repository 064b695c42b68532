#include "admit/allowance.hpp"

#include <gtest/gtest.h>

#include <numeric>
#include <random>
#include <vector>

namespace halo {
namespace {

TEST(Allowance, HoldsInEveryWindowAndSpreadsTheCost) {
    Allowance allowance(0.02);
    std::mt19937_64 random(1);
    std::vector<double> lost(3000); // in each 20 ms
    for (std::size_t tick = 0; tick < lost.size(); ++tick) {
        const Time now(tick * 20ms);
        lost[tick] = allowance.available(now) * std::uniform_real_distribution()(random);
        allowance.charge(now, lost[tick]);
    }
    for (auto start = lost.begin(); start + 500 <= lost.end(); ++start) {
        ASSERT_LE(std::reduce(start, start + 500), 0.2 + 1e-9);
        ASSERT_LE(std::reduce(start, start + 50), 0.04 + 1e-9);
    }
    EXPECT_GE(std::reduce(lost.begin(), lost.end()), 0.95 * 0.02 * 60);
}

TEST(Allowance, ADebtIsRepaidFirst) {
    Allowance allowance(0.02);
    allowance.charge(Time(0s), 1);
    allowance.charge(Time(1s), -5);
    EXPECT_EQ(allowance.available(Time(48s)), 0);
    EXPECT_FALSE(allowance.affords(Time(48s), 0.001));
    EXPECT_DOUBLE_EQ(allowance.available(Time(51s)), 0.02);
}

TEST(Allowance, AStepThatCannotBeSplitWaitsForRoomInTheWindow) {
    Allowance allowance(0.02);
    EXPECT_TRUE(allowance.affords(Time(0s), 0.5));
    allowance.charge(Time(0s), 0.15);
    EXPECT_TRUE(allowance.affords(Time(9s), 0.04));
    EXPECT_FALSE(allowance.affords(Time(9s), 0.15));
    EXPECT_TRUE(allowance.affords(Time(10.1s), 0.15));
    EXPECT_FALSE(Allowance(0).affords(Time(0s), 0.001));
}

} // namespace
} // namespace halo
