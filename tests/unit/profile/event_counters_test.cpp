#include "profile/event_counters.hpp"

#include <gtest/gtest.h>
#include <linux/perf_event.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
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

/// The kernel gives these errors for an event that no PMU offers. Any other is no reason to skip.
bool lacks_pmu() {
    perf_event_attr cycles{
        .type = PERF_TYPE_HARDWARE, .size = sizeof cycles, .config = PERF_COUNT_HW_CPU_CYCLES};
    cycles.exclude_kernel = cycles.exclude_hv = 1;
    const int counter = syscall(SYS_perf_event_open, &cycles, 0, -1, -1, 0);
    if (counter < 0)
        return errno == ENOENT || errno == ENODEV || errno == EOPNOTSUPP;
    close(counter);
    return false;
}

TEST(EventCounters, ReadsThePmu) {
    if (lacks_pmu())
        GTEST_SKIP() << "this machine has no PMU";
    const auto features = features_of_a_spin(EventCounters::hardware());
    ASSERT_TRUE(features.contains("pmu.instructions"));
    EXPECT_GT(features.at("pmu.instructions"), 0);
}

} // namespace
} // namespace halo
