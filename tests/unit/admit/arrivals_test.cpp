#include "admit/arrivals.hpp"

#include <gtest/gtest.h>

namespace halo {
namespace {

class BriefRuns : public testing::Test {
protected:
    /// Runs the program back to back for so long, and returns the share of its runs that woke halod.
    double hurried(Seconds time, Seconds run, Arrivals::Prospect prospect) {
        double woken = 0;
        for (const Time end = now + time; now < end; now += run) {
            arrivals.step(now);
            woken += is_urgent;
            const bool was_urgent = is_urgent;
            EXPECT_EQ(arrivals.began({7, "app"}) == 0s, was_urgent);
            arrivals.sampled(7, run);
            arrivals.ended(7, run, prospect, now + run);
        }
        return woken / (time / run);
    }

    bool is_urgent = false;
    Arrivals arrivals{[this](const std::string&, bool urgent) { is_urgent = urgent; }};
    Time now{1h};
};

TEST_F(BriefRuns, OfAProgramThatCannotBeTunedAreLookedAtNowAndThen) {
    EXPECT_GT(hurried(10min, 20ms, {}), 0);
    EXPECT_NEAR(30min / 20ms * hurried(30min, 20ms, {}), 3, 0.01);
}

TEST_F(BriefRuns, AreHurriedToAsFarAsThatPays) {
    arrivals.expect("/bin/app");
    EXPECT_NEAR(hurried(10s, 20ms, {.is_at_work = true}), 1.0 / 6, 0.04);
    EXPECT_GT(hurried(10s, 20ms, {.saving = 0.5}), 0.95);
    EXPECT_LT(hurried(10s, 20ms, {.saving = 0.05}), 0.02);
    arrivals.reconsider();
    EXPECT_GT(hurried(10s, 100ms, {.saving = 0.01}), 0.95);
    EXPECT_LT(hurried(10s, 2ms, {.saving = 5, .is_at_work = true}), 0.01);
}

TEST_F(BriefRuns, AndLongerOnesAreLetBeWhileThereIsNothingToGain) {
    arrivals.expect("/bin/app");
    EXPECT_LT(hurried(30min, 500ms, {}), 0.01);
    EXPECT_GT(arrivals.began({7, "app"}).value(), 1s);
    EXPECT_GT(hurried(30min, 500ms, {.is_at_work = true}), 0.6);
}

} // namespace
} // namespace halo
