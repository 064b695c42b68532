#include "race/judge.hpp"

#include <gtest/gtest.h>

#include <cmath>
#include <functional>
#include <iostream>
#include <random>

namespace halo {
namespace {

using Random = std::mt19937_64;
/// The time of the next block, under the challenger or the champion.
using Workload = std::function<double(bool challenger, Random&)>;

bool chance(double probability, Random& random) {
    return std::bernoulli_distribution(probability)(random);
}

double jitter(double sigma, Random& random) {
    return std::lognormal_distribution(0.0, sigma)(random);
}

Workload steady(double speedup, double sigma, double seconds = 0.005) {
    return [=](bool challenger, Random& random) {
        return seconds * jitter(sigma, random) / (challenger ? speedup : 1);
    };
}

struct Summary {
    double won = 0;
    double lost = 0;
    double pairs = 0;
    double seconds = 0;
    double ratio = 0;
    double max_seconds = 0;
};

/// Shares and means over many trials, each asked for its verdict after every pair.
Summary run(const Workload& prototype, JudgeRules rules = {}, int runs = 200) {
    Summary summary;
    for (int seed = 0; seed < runs; ++seed) {
        Random random(seed);
        const Workload workload = prototype; // NOLINT(performance-unnecessary-copy-initialization): has state
        Judge judge(rules);
        std::optional<Verdict> verdict;
        while (!(verdict = judge.verdict())) {
            const bool challenger_first = chance(0.5, random);
            const double first = workload(challenger_first, random);
            const double second = workload(!challenger_first, random);
            judge.add(challenger_first ? second : first, challenger_first ? first : second);
        }
        summary.won += verdict->outcome == Outcome::Won ? 1.0 / runs : 0;
        summary.lost += verdict->outcome == Outcome::Lost ? 1.0 / runs : 0;
        summary.pairs += 1.0 * verdict->pairs / runs;
        summary.seconds += verdict->seconds / runs;
        summary.ratio += verdict->ratio / runs;
        summary.max_seconds = std::max(summary.max_seconds, verdict->seconds);
    }
    std::cout << "won " << summary.won << ", lost " << summary.lost << ", " << summary.pairs << " pairs, "
              << summary.seconds << " s\n";
    return summary;
}

TEST(Judge, AVersionRarelyBeatsItself) {
    const Workload heavy_tailed = [](bool, Random& random) {
        return 0.002 / std::pow(1 - std::uniform_real_distribution()(random), 1 / 1.3);
    };
    const Workload drifting = [level = 0.005](bool, Random& random) mutable {
        return level = std::clamp(level * 1.005 * jitter(0.1, random), 0.002, 0.05);
    };
    const Workload bursty = [busy = false](bool, Random& random) mutable {
        busy = chance(busy ? 0.8 : 0.05, random);
        return 0.005 * jitter(0.05, random) * (busy ? 4 : 1);
    };
    const Workload second_is_warm = [first = false](bool, Random& random) mutable {
        first = !first;
        return (first ? 0.007 : 0.005) * jitter(0.02, random);
    };
    for (const Workload& workload : {heavy_tailed, drifting, bursty, second_is_warm, steady(1, 0.2, 0.2)})
        EXPECT_LE(run(workload, {}, 500).won, 0.02);
}

TEST(Judge, TotalTimeCountsNotTheTypicalCall) {
    // In total the challenger takes 1.4 times as long.
    const Workload rare_large = [](bool challenger, Random& random) {
        const double large = chance(0.1, random) ? (challenger ? 0.1 : 0.05) : 0;
        return ((challenger ? 0.004 : 0.005) + large) * jitter(0.03, random);
    };
    const Summary summary = run(rare_large);
    EXPECT_LE(summary.won, 0.02);
    EXPECT_GE(summary.lost, 0.6);
}

TEST(Judge, AGainOnLargeCallsOutweighsALossOnSmallOnes) {
    const Workload workload = [](bool challenger, Random& random) {
        const double large = chance(0.3, random) ? (challenger ? 0.01 : 0.05) : 0;
        return ((challenger ? 0.0052 : 0.005) + large) * jitter(0.03, random);
    };
    EXPECT_GE(run(workload).won, 0.85);
}

TEST(Judge, AClearWinOnSlowCallsTakesFewPairs) {
    const Summary summary = run(steady(1.5, 0.05, 0.3));
    EXPECT_GE(summary.won, 0.99);
    EXPECT_LE(summary.pairs, 10);
}

TEST(Judge, AWinTakesTheMinimumOfTime) {
    EXPECT_NEAR(run(steady(2, 0.01)).seconds, 0.305, 0.005);
}

TEST(Judge, FindsSmallGains) {
    EXPECT_GE(run(steady(1.03, 0.03)).won, 0.9);
    EXPECT_GE(run(steady(1.05, 0.1)).won, 0.85);
    EXPECT_GE(run(steady(1.2, 0.5)).won, 0.8);
}

TEST(Judge, AGainBelowTheMinimumIsATie) {
    const Summary summary = run(steady(1.005, 0.002));
    EXPECT_EQ(summary.won + summary.lost, 0);
    EXPECT_LT(summary.seconds, 0.2);
}

TEST(Judge, DropsLosersSoon) {
    EXPECT_LE(run(steady(1 / 1.4, 0.01)).pairs, 2.1);
    EXPECT_LE(run(steady(1 / 1.1, 0.03)).pairs, 7);
}

TEST(Judge, EndsWhateverTheNoise) {
    EXPECT_LE(run(steady(1.02, 0.6)).max_seconds, 9.1);
    EXPECT_LE(run(steady(1.5, 0.01, 1e-9), {}, 1).pairs, 10'000);
}

TEST(Judge, AnAuditMeasuresTheRatio) {
    for (const double ratio : {0.1, 0.7, 1.0, 1.3}) {
        const Summary summary = run(steady(ratio, 0.08), {.audit = true});
        EXPECT_NEAR(summary.ratio / ratio, 1, 0.01);
        EXPECT_GE(summary.pairs, 5);
        EXPECT_EQ(summary.won > 0.99, ratio > 1);
    }
}

TEST(Judge, IgnoresImpossibleTimes) {
    Judge judge;
    for (int pair = 0; pair < 2; ++pair) {
        for (const double bad : {0.0, -1.0, double{NAN}, double{INFINITY}}) {
            judge.add(bad, 1);
            judge.add(1, bad);
        }
        EXPECT_FALSE(judge.verdict());
        judge.add(1, 2);
    }
    ASSERT_TRUE(judge.verdict());
    EXPECT_EQ(judge.verdict()->outcome, Outcome::Lost);
    EXPECT_EQ(judge.verdict()->ratio, 0.5);
}

} // namespace
} // namespace halo
