#include "admit/rollout.hpp"

#include <gtest/gtest.h>
#include <unistd.h>

namespace halo {
namespace {

TEST(Shares, TakeTheirPartOfAllNames) {
    unsigned taken = 0;
    for (int host = 0; host < 2000; ++host)
        taken += lot_of("web" + std::to_string(host)) < 0.1;
    EXPECT_NEAR(taken, 200, 40);
}

TEST(Shares, KeepAProcessOnceTheyHaveTakenIt) {
    bool was_taken = false;
    for (int percent = 0; percent <= 100; ++percent) {
        const bool is_taken = why_held_out(getpid(), {.process_share = percent / 100.0}).empty();
        EXPECT_GE(is_taken, was_taken);
        EXPECT_TRUE(percent != 0 || !is_taken);
        was_taken = is_taken;
    }
    EXPECT_TRUE(was_taken);
}

} // namespace
} // namespace halo
