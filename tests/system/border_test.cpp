// A call into another file keeps what it guaranteed in the build, though new code inlines it.

#include "tests/system/fixture.hpp"

namespace halo {
namespace {

class Border : public SystemTest {
protected:
    void build_and_start(const std::string& kind, const std::string& other_flags = "",
                         const std::string& options = "") {
        ASSERT_EQ(
            build(fmt::format("S=\"$P/border\"; clang-22 -O2 -fno-stack-protector -c \"$S/plain.c\";"
                              "$CC -O2 {} -c \"$S/other.c\";"
                              "$CC -O2 -fno-stack-protector \"$S/main.c\" other.o plain.o $SUBJECT -o app;"
                              "sed -i s/edition:blank/edition:Final/ app",
                              other_flags),
                  kind),
            0);
        start("./app " + kind, options);
    }
};

TEST_F(Border, WipesKeepAlivesDelaysPunsOverflowsAllocationsAndStamps) {
    build_and_start("");
    wait_for_winner({0, 1, 2, 3, 4, 5, 6, 7, 8});
    EXPECT_EQ(finish(), 0);
}

TEST_F(Border, AllOfThoseInAnImage) {
    build_and_start("", "", "--set tune.scope=image");
    wait_for_winner({0, 1, 2, 3, 4, 5, 6, 7, 8});
    EXPECT_EQ(finish(), 0);
}

TEST_F(Border, CalleeChecksItsOwnCanary) {
    build_and_start("canary", "-fstack-protector-strong");
    wait_for_winner();
    EXPECT_EQ(finish(), 0);
}

TEST_F(Border, AnImageInlinesACalleeAlongWithItsCanary) {
    build_and_start("canary", "-fstack-protector-strong", "--set tune.scope=image");
    wait_for_winner({0, 1});
    control("pause");
    wait_for_rounds();
    EXPECT_THAT(sh(fmt::format("gdb -batch -p {} -ex 'x/i {}' 2>&1", pid(), +board->sites[1].code)),
                testing::HasSubstr("<calls_a_protected_function"));
    EXPECT_EQ(finish(), 0);
}

TEST_F(Border, RecursionThroughAPointerTakesNoMoreStack) {
    build_and_start("recursion");
    wait_for_winner({0, 1});
    enter_phase(1);
    EXPECT_TRUE(runs_new_code(0));
    EXPECT_FALSE(runs_new_code(1));
    enter_phase(0);
    EXPECT_TRUE(runs_new_code(1));
    EXPECT_EQ(finish(), 0);
}

} // namespace
} // namespace halo
