#include "select/hot_set_choice.hpp"

#include <gmock/gmock.h>

namespace halo {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::Field;
using testing::Not;
using testing::SizeIs;

std::vector<Tally> busy_functions(unsigned count) {
    std::vector<Tally> tallies;
    for (FunctionId function = 1; function <= count; ++function)
        tallies.push_back({.function = function,
                           .bytes = 500,
                           .has_gate = true,
                           .calls = 1000,
                           .self = 10ms,
                           .inclusive = 10ms});
    return tallies;
}

auto has(FunctionId function) {
    return Contains(Field(&ShardFunction::entry, function));
}

TEST(HotSetChoice, AProgramIsLargeByTheFunctionsThatItKeepsCalling) {
    EXPECT_FALSE(choose_hot_set(busy_functions(20), 3s).is_large);
    const HotSetChoice choice = choose_hot_set(busy_functions(100), 3s);
    EXPECT_TRUE(choice.is_large);
    EXPECT_THAT(choice.members, SizeIs(100));
}

TEST(HotSetChoice, WhatMayNotReturnStaysOutAndItsLoopGoesIn) {
    std::vector<Tally> tallies = busy_functions(100);
    tallies.push_back({.function = 200, .has_gate = true, .calls = 5, .inclusive = 3s});
    tallies.push_back(
        {.function = 201, .has_gate = true, .calls = 4096, .limit_reached = 10ms, .inclusive = 3s});
    tallies.push_back(
        {.function = 202, .holder = 201, .has_gate = true, .calls = 4096, .limit_reached = 10ms});
    const HotSetChoice choice = choose_hot_set(tallies, 3s);
    EXPECT_THAT(choice.members, Not(has(200)));
    EXPECT_THAT(choice.members, Not(has(201)));
    EXPECT_THAT(choice.members, has(202));
}

TEST(HotSetChoice, AKernelIsLeftToASectionUnlessItsCallsAreShort) {
    std::vector<Tally> tallies = busy_functions(100);
    tallies.push_back(
        {.function = 200, .bytes = 900, .has_gate = true, .calls = 500, .self = 1s, .inclusive = 1s});
    tallies.push_back({.function = 201,
                       .bytes = 900,
                       .has_gate = true,
                       .calls = 4096,
                       .limit_reached = 20ms,
                       .self = 1s,
                       .inclusive = 1s});
    const HotSetChoice choice = choose_hot_set(tallies, 3s);
    EXPECT_THAT(choice.kernels, ElementsAre(200));
    EXPECT_THAT(choice.members, Not(has(200)));
    EXPECT_THAT(choice.members, has(201));
    EXPECT_THAT(choice.valued, ElementsAre(200, 201));
}

} // namespace
} // namespace halo
