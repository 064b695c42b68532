#include "race/standing_check.hpp"

#include <gtest/gtest.h>

#include <random>

namespace halo {
namespace {

struct Checked {
    Checked(unsigned seed, double scatter) : random(seed), noise(0, scatter) {}

    /// Returns how many of the pairs were taken in doubt.
    unsigned run(double speedup, unsigned pairs) {
        unsigned doubted = 0;
        for (; pairs != 0 && !check.is_slower(); --pairs) {
            doubted += check.in_doubt();
            check.add(0.01 * speedup * noise(random), 0.01 * noise(random));
        }
        return doubted;
    }

    std::mt19937 random;
    std::lognormal_distribution<> noise;
    StandingCheck check;
};

TEST(StandingCheck, KeepsAWinnerAndMeasuresItWithFewDoubts) {
    unsigned covered = 0;
    for (unsigned seed = 0; seed < 50; ++seed) {
        Checked winner(seed, 0.07);
        EXPECT_LT(winner.run(1.15, 2000), 600) << seed;
        ASSERT_FALSE(winner.check.is_slower()) << seed;
        const Verdict gain = winner.check.gain().value();
        covered += gain.low < 1.15 && 1.15 < gain.high;
    }
    EXPECT_GE(covered, 42);
}

TEST(StandingCheck, SoonDismissesAWinnerThatHasBecomeATenthSlower) {
    for (const double speedup : {1.05, 1.3, 5.0}) {
        for (unsigned seed = 0; seed < 50; ++seed) {
            Checked winner(seed, 0.03);
            winner.run(speedup, 300);
            // Only the pairs outside a doubt take long to come.
            unsigned calm = 0;
            unsigned all = 0;
            for (; !winner.check.is_slower() && all < 100; ++all)
                calm += 1 - winner.run(0.9, 1);
            EXPECT_LE(calm, 2) << speedup << " " << seed;
            EXPECT_LE(all, 20) << speedup << " " << seed;
        }
    }
}

TEST(StandingCheck, FollowsAGainThatChanges) {
    Checked winner(1, 0.03);
    winner.run(3, 300);
    winner.run(1.5, 15);
    EXPECT_NEAR(winner.check.gain().value().ratio, 1.5, 0.05);
}

TEST(StandingCheck, ADoubtGoesOnInTheNextRun) {
    Checked winner(1, 0.03);
    winner.run(2, 50);
    for (int run = 0; run < 5; ++run) {
        winner.check = StandingCheck(winner.check.record());
        winner.run(0.4, 2);
    }
    EXPECT_TRUE(winner.check.is_slower());
}

TEST(CheckPace, CostsLittleWhateverTheWinnerOrTheLoad) {
    const CheckPace pace{.cores = 1, .max_slowdown = 0.02};
    EXPECT_EQ(pace.rest_after({8ms, 1ms, 1ms}, false), 500ms);
    EXPECT_GT(pace.rest_after({100ms, 90ms, 1ms}, false), 90ms / 0.01);
    EXPECT_GT((CheckPace{.cores = 0.02, .max_slowdown = 0.02}.rest_after({8ms, 0ms, 1ms}, false)), 20s);
}

} // namespace
} // namespace halo
