#include "race/absences.hpp"

#include "shim/abi/arena.hpp"
#include "tests/unit/sample/child.hpp"

#include <gtest/gtest.h>

#include <thread>

namespace halo {
namespace {

TEST(Absences, CountOnlyTheSleepInsideATimedCall) {
    REQUIRE_ROOT();
    static abi::Lane lanes[HALO_LANES];
    const auto self = reinterpret_cast<std::uint64_t>(__builtin_thread_pointer());
    abi::Lane& lane = lanes[halo_lane_of(self)];
    lane.owner = self;
    Absences absences;
    const auto watch = absences.watch(getpid(), reinterpret_cast<std::uint64_t>(lanes));

    const Time start = Clock::now();
    lane.block = 2;
    std::this_thread::sleep_for(30ms);
    lane.block = 0;
    const Seconds call = Clock::now() - start;
    std::this_thread::sleep_for(30ms);
    lane.owner = self + 1;
    lane.block = 3;
    std::this_thread::sleep_for(1ms);

    const Seconds away = watch->take(2);
    EXPECT_GT(away, 15ms);
    EXPECT_LE(away, call);
    EXPECT_EQ(watch->take(2), 0s);
    EXPECT_EQ(watch->take(3), 0s);
}

} // namespace
} // namespace halo
