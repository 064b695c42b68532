#include "build/budget.hpp"
#include "build/pressure.hpp"
#include "build/ranking.hpp"

#include <gtest/gtest.h>

#include <cmath>
#include <fstream>
#include <random>

namespace halo {
namespace {

/// Works flat out whenever the budget allows, and returns the CPU time used.
Seconds work_greedily(Budget& budget, Time& now, Seconds& spent, Seconds duration) {
    const Seconds before = spent;
    for (const Time end = now + duration; now < end;) {
        now += 10ms;
        spent += budget.exhausted() ? 0ms : 10ms;
        budget.account(now, spent);
    }
    return spent - before;
}

TEST(Budget, HoldsAGreedyWorkerToItsRate) {
    Time now{};
    Seconds spent = 7s;
    Budget budget(0.1, now, spent);
    EXPECT_FALSE(budget.exhausted());
    EXPECT_NEAR(work_greedily(budget, now, spent, 1000s).count(), 100, 1);
    budget.set_cores(0.5);
    EXPECT_NEAR(work_greedily(budget, now, spent, 100s).count(), 50, 1);
}

TEST(Budget, IdlenessSavesUpOnlyALittle) {
    Time now{};
    Seconds spent{};
    Budget budget(0.1, now, spent);
    budget.account(now += 1h, spent);
    EXPECT_NEAR(work_greedily(budget, now, spent, 10s).count(), 1.5, 0.05);
}

TEST(Budget, OverspendingIsPaidBack) {
    Budget budget(0.1, {}, {});
    budget.account(Time(1s), 10s);
    budget.account(Time(90s), 10s);
    EXPECT_TRUE(budget.exhausted());
    budget.account(Time(100s), 10s);
    EXPECT_FALSE(budget.exhausted());
}

TEST(Budget, TrialsGoOnAfterCompilesHaveStopped) {
    Budget budget(0.1, {}, {});
    budget.account({}, 0.6s);
    EXPECT_TRUE(budget.exhausted());
    EXPECT_FALSE(budget.overdrawn());
    budget.account({}, 0.9s);
    EXPECT_TRUE(budget.overdrawn());
}

TEST(Pressure, ShrinksTheBudgetButNeverToNothing) {
    const auto proc = std::filesystem::path(testing::TempDir()) / ("halo-proc." + std::to_string(getpid()));
    EXPECT_EQ(Pressure::read(proc).describe(), "");

    std::filesystem::create_directories(proc / "pressure");
    std::ofstream(proc / "pressure/cpu")
        << "some avg10=75.00 avg60=1.00 avg300=0.00 total=1\nfull avg10=0.00\n";
    std::ofstream(proc / "meminfo") << "MemTotal: 8000000 kB\nMemAvailable:  4000000 kB\n";
    EXPECT_DOUBLE_EQ(Pressure::read(proc).budget_share(), 0.625);
    EXPECT_FALSE(Pressure::read(proc).lacks_memory());
    std::ofstream(proc / "pressure/memory") << "some avg10=20.00 avg60=1.00 avg300=0.00 total=1\n";
    EXPECT_TRUE(Pressure::read(proc).lacks_memory());
    std::filesystem::remove_all(proc);

    EXPECT_EQ(Pressure{.cpu = 0.4}.budget_share(), 1);
    EXPECT_GT(Pressure{.cpu = 1}.budget_share(), 0);
}

constexpr Claim usual{.cores = 1, .expected_gain = 0.2, .cost = 1s, .age = 5min};

template <typename Field>
double rank_with(Field Claim::* field, std::type_identity_t<Field> value) {
    Claim claim = usual;
    claim.*field = value;
    return rank(claim);
}

TEST(Ranking, PrefersMoreSavedForLessSpent) {
    EXPECT_GT(rank_with(&Claim::cores, 2), rank(usual));
    EXPECT_GT(rank_with(&Claim::expected_gain, 0.4), rank(usual));
    EXPECT_GT(rank_with(&Claim::age, 10min), rank(usual));
    EXPECT_GT(rank_with(&Claim::priority, 2), rank(usual));
    EXPECT_LT(rank_with(&Claim::cost, 2s), rank(usual));
}

TEST(Ranking, NoSectionStarves) {
    EXPECT_LT(rank({.cost = 1min}), rank(usual));
    EXPECT_GT(rank({.cost = 1min, .waited = 1h}), rank(usual));
}

TEST(Ranking, ExtremesStillHaveAnOrder) {
    EXPECT_TRUE(std::isfinite(rank({})));
    // A converged section waits for as long as its program runs.
    EXPECT_GT(rank({.priority = 2, .waited = 10000h}), rank({.priority = 1, .waited = 10000h}));
    EXPECT_FALSE(std::isnan(rank({.priority = 0, .waited = 10000h})));
}

} // namespace
} // namespace halo
