#include "deploy/deployment.hpp"
#include "deploy/miss_watch.hpp"

#include <gtest/gtest.h>

namespace halo {
namespace {

constexpr Time start(100s);

/// A target is the number of tries that it still needs.
bool try_once(int& tries) {
    return --tries == 0;
}

TEST(Deployment, TriesAgainAtGrowingIntervalsUntilAllAreDone) {
    Deployment<int> deployment;
    const auto quick = std::make_shared<int>(1);
    const auto slow = std::make_shared<int>(20);
    deployment.add(quick);
    deployment.add(slow);
    Seconds last_delay{};
    for (Time now = start; deployment.step(now, try_once), deployment.due() != Time::max();
         now = deployment.due()) {
        const int left = *slow;
        deployment.step(now, try_once);
        EXPECT_EQ(*slow, left);
        EXPECT_GE(deployment.due() - now, last_delay - 1us);
        last_delay = deployment.due() - now;
    }
    EXPECT_EQ(*quick, 0);
    EXPECT_EQ(*slow, 0);
    EXPECT_NEAR(last_delay.count(), 5, 1e-6);
}

TEST(Deployment, DropsATargetThatHasEnded) {
    Deployment<int> deployment;
    deployment.add(std::make_shared<int>(5));
    deployment.step(start, try_once);
    EXPECT_EQ(deployment.due(), Time::max());
}

TEST(MissWatch, OnlyTheFirstMissesOrManyMoreAreNews) {
    MissWatch watch;
    EXPECT_FALSE(watch.is_news("a", 0));
    EXPECT_TRUE(watch.is_news("a", 10));
    EXPECT_FALSE(watch.is_news("a", 30));
    EXPECT_TRUE(watch.is_news("a", 100));
    EXPECT_TRUE(watch.is_news("b", 1));
}

TEST(MissWatch, OnlyMissesOfLongCallsRefuteAProfileAndOnlyAFewTimes) {
    MissWatch watch;
    EXPECT_FALSE(watch.refutes_profile(1, 0.1));
    EXPECT_FALSE(watch.refutes_profile(5000, 0.1));
    for (int time = 0; time < 5; ++time)
        EXPECT_EQ(watch.refutes_profile(5, 0.1), time < 3);
}

} // namespace
} // namespace halo
