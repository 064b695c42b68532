#include "profile/event_counters.hpp"

#include <gtest/gtest.h>
#include <linux/perf_event.h>
#include <unistd.h>

#include <ctime>

namespace halo {
namespace {

std::map<std::string, double> features_of_a_spin(std::span<const EventCounters::Ratio> ratios) {
    const EventCounters counters(getpid(), ratios);
    for (const std::clock_t start = std::clock(); std::clock() - start < CLOCKS_PER_SEC / 20;) {
    }
    return counters.features();
}

TEST(EventCounters, DividesCountsAndLeavesOutAMissingEvent) {
    constexpr EventCounters::Event clock{PERF_TYPE_SOFTWARE, PERF_COUNT_SW_TASK_CLOCK};
    const EventCounters::Ratio ratios[] = {
        {"half", {PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK}, clock, 0.5},
        {"missing", {PERF_TYPE_SOFTWARE, 999}, clock, 1}};
    const auto features = features_of_a_spin(ratios);
    ASSERT_EQ(features.size(), 1);
    EXPECT_NEAR(features.at("half"), 0.5, 0.1);
}

TEST(EventCounters, ReadsThePmu) {
    const auto features = features_of_a_spin(EventCounters::hardware());
    if (features.empty())
        GTEST_SKIP() << "this machine has no PMU";
    EXPECT_GT(features.at("pmu.instructions"), 0);
}

} // namespace
} // namespace halo
