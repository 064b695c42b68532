#include "profile/counting.hpp"
#include "profile/profiler.hpp"

#include <gtest/gtest.h>

namespace halo {
namespace {

constexpr Time start(100s);

std::vector<BlockPair> pairs_of(std::size_t count, double seconds) {
    return {count, BlockPair{{seconds, seconds}}};
}

TEST(CallTiming, EndsByCallsOrByTimeAndSeesALongTail) {
    CallTiming timing;
    EXPECT_FALSE(timing.has_enough(true));
    timing.add(pairs_of(100, 1e-5));
    EXPECT_TRUE(timing.has_enough(true));
    EXPECT_FALSE(timing.has_enough(false));
    EXPECT_NEAR(timing.result().mean_seconds, 1e-5, 1e-12);
    EXPECT_FALSE(timing.result().has_long_tail);

    timing.add(pairs_of(1, 0.3));
    EXPECT_TRUE(timing.has_enough(false));
    EXPECT_TRUE(timing.result().has_long_tail);
}

TEST(Counting, NeedsSeveralBlocksUnlessTheyAreLong) {
    Counting counting(10);
    counting.add(pairs_of(3, 0.1), 1);
    EXPECT_FALSE(counting.has_enough(true));
    counting.add(pairs_of(1, 0.1), 1);
    EXPECT_TRUE(counting.has_enough(false));

    Counting slow(10);
    slow.add(pairs_of(1, 0.3), 3);
    EXPECT_TRUE(slow.has_enough(false));
}

TEST(Counting, IsReadOnlyWithNewsAndNotTooOften) {
    Counting counting(1);
    EXPECT_FALSE(counting.take_turn_to_read(start));
    counting.add(pairs_of(1, 0.001), 1);
    EXPECT_TRUE(counting.take_turn_to_read(start));
    EXPECT_FALSE(counting.take_turn_to_read(start + 10ms));
    EXPECT_TRUE(counting.take_turn_to_read(start + 1s));
}

TEST(Profiler, KeepsTheLastReadingOfARoundAndStopsGrowing) {
    Profiler profiler({}, start);
    for (unsigned round = 0; profiler.may_grow(); ++round) {
        ASSERT_LT(round, 10);
        profiler.instrumented({1, 2});
        EXPECT_FALSE(profiler.has_counts());
        profiler.counted({{1, 2}, 0, "early"});
        profiler.counted({{1, 2}, 0, "late"});
        profiler.end_round();
        EXPECT_EQ(profiler.facts().profile.counters, "late");
    }
    profiler.complete({.shape = {.functions = 2}});
    EXPECT_TRUE(profiler.is_complete());
    profiler.restart();
    EXPECT_FALSE(profiler.is_complete());
    EXPECT_TRUE(profiler.may_grow());
    EXPECT_EQ(profiler.facts().profile.counters, "");
}

TEST(Profiler, TrustsAStoredTimingForAWhile) {
    EXPECT_TRUE(Profiler({}, start).wants_timing(start));
    const Profiler stored({.call_seconds = 1e-3}, start);
    EXPECT_FALSE(stored.wants_timing(start + 1s));
    EXPECT_TRUE(stored.wants_timing(start + 1min));
}

} // namespace
} // namespace halo
