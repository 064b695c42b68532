// Each way of choosing configurations, through a real halod.

#include "tests/system/fixture.hpp"

namespace halo {
namespace {

using Learning = SystemTest;

class EachStrategy : public SystemTest, public testing::WithParamInterface<const char*> {};

TEST_P(EachStrategy, FindsAWinner) {
    build_file("divide.c");
    start("./app", fmt::format("--set tune.strategy={}", GetParam()));
    wait_for_winner();
    EXPECT_TRUE(is_compiled_for(FIRST_DIVISOR));
    EXPECT_EQ(finish(), 0);
}

INSTANTIATE_TEST_SUITE_P(Learning, EachStrategy,
                         testing::Values("genetic", "elimination", "similar", "voting", "counters"));

TEST_F(Learning, ANewReleaseStartsWithTheOldWinner) {
    // No strategy would begin with this, so only the store can suggest it to the second build.
    const std::string odd = "codegen=2 jump_threading=20 slp=5";
    build_file("divide.c");
    start("./app", fmt::format("--set tune.strategy=jit-once --set 'tune.first=[\"{}\"]'", odd));
    wait_for_winner();
    EXPECT_EQ(finish(), 0);

    build_file("divide.c", "-O2 -fstack-protector-all");
    start("./app", "--set tune.strategy=jit-once");
    wait_for_winner();
    EXPECT_EQ(status().sections.front().configuration, odd);
    EXPECT_EQ(finish(), 0);
}

} // namespace
} // namespace halo
