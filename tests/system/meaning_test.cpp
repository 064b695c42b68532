// New code means what the original meant.

#include "tests/system/fixture.hpp"

namespace halo {
namespace {

using testing::Contains;
using testing::EndsWith;
using testing::Field;

class Meaning : public SystemTest {
protected:
    void expect_same_bits(const std::string& flags) {
        build_file("floats.c", flags);
        start();
        wait_for("several versions", [&] { return trials() >= 5; });
        wait_for_winner();
        EXPECT_EQ(finish(), 0);
    }

    /// The phase chooses the way out of the loop, and the exit status says which was taken.
    void expect_loop_tuned(const std::string& where, int phase, const std::string& holder) {
        build_file("long_loop.cpp", "-O2", where);
        board->phase = phase;
        start("./app " + where);
        wait_for_winner();
        EXPECT_THAT(status().sections, Contains(Field(&SectionStatus::root, EndsWith(holder))));
        EXPECT_EQ(finish(), 10 + phase);
    }
};

TEST_F(Meaning, ArgumentsOfEveryKindAndRecursion) {
    build_file("arguments.c");
    start();
    wait_for_winner({0, 1});
    EXPECT_THAT(status().sections, Contains(Field(&SectionStatus::root, "work")));
    EXPECT_EQ(finish(), 0);
}

TEST_F(Meaning, ComputedGotoLongjmpAndBacktrace) {
    build_file("jumps.c");
    expect_tuned({0, 1, 2});
}

TEST_F(Meaning, ExceptionsAndDestructors) {
    build_file("exceptions.cpp");
    expect_tuned({0, 1});
}

TEST_F(Meaning, ExceptionsInAStaticProgram) {
    build_file("exceptions.cpp", "-O2 -static");
    expect_tuned({0, 1});
}

// libstdc++ throws with libgcc_s, and the program resumes with its own copy.
TEST_F(Meaning, ExceptionsWithTwoUnwinders) {
    build_file("exceptions.cpp", "-O2 -static-libgcc");
    expect_tuned({0, 1});
}

TEST_F(Meaning, ExceptionsThroughALibraryFromAProgramWithItsOwnUnwinder) {
    build("$CC -O2 -fPIC -shared \"$P/files/library.c\" -o libfiles.so;"
          "$CXX -O2 -static-libstdc++ -static-libgcc \"$P/files/thrower.cpp\" $SUBJECT ./libfiles.so -o app");
    expect_tuned({3});
}

TEST_F(Meaning, FloatsStayUnfused) {
    expect_same_bits("-O2");
}

TEST_F(Meaning, FloatsStayFused) {
    if (!__builtin_cpu_supports("fma"))
        GTEST_SKIP() << "this CPU has no FMA";
    expect_same_bits("-O2 -mfma");
}

TEST_F(Meaning, StableValueChanges) {
    build_file("divide.c");
    start();
    wait_for_winner();
    EXPECT_TRUE(is_compiled_for(FIRST_DIVISOR));
    board->phase = 1;
    wait_for_rounds();
    control("resume");
    wait_for("code for the new value", [&] { return is_compiled_for(SECOND_DIVISOR); });
    wait_for_winner();
    board->phase = 0;
    wait_for_rounds();
    EXPECT_EQ(finish(), 0);
}

TEST_F(Meaning, FewValuesDominate) {
    build_file("divide.c");
    board->phase = 2;
    start();
    for (const std::uint32_t value : {FIRST_DIVISOR, SECOND_DIVISOR, THIRD_DIVISOR})
        wait_for("code for each value", [&] { return is_compiled_for(value); });
    wait_for_winner();
    EXPECT_EQ(finish(), 0);
}

TEST_F(Meaning, LoopInMainIsLeftByAnException) {
    expect_loop_tuned("main", 2, "main");
}

TEST_F(Meaning, LoopInAPthreadIsLeftByReturn) {
    expect_loop_tuned("pthread", 1, "body");
}

TEST_F(Meaning, LoopInAStdThreadIsLeftByBreak) {
    expect_loop_tuned("thread", 0, "_M_run");
}

} // namespace
} // namespace halo
