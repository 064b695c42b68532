// Any unwinder passes through new code, and none is ever told of it.

#include "tests/system/fixture.hpp"

namespace halo {
namespace {

class Unwinding : public SystemTest {
protected:
    void expect_profiled_program_tuned(const std::string& flags) {
        ASSERT_EQ(build(fmt::format("$CC -c \"$P/unwinding/no_registration.c\";"
                                    "$CXX -O2 -std=c++20 -rdynamic \"$P/unwinding/profiled.cpp\" "
                                    "no_registration.o $SUBJECT {} -o app",
                                    flags)),
                  0);
        expect_tuned();
    }
};

TEST_F(Unwinding, InAHandlerAnAllocatorAndAForkWithGnuLd) {
    expect_profiled_program_tuned("-fuse-ld=bfd");
}

TEST_F(Unwinding, TheSameWithGold) {
    expect_profiled_program_tuned("-fuse-ld=gold");
}

TEST_F(Unwinding, TheSameWithLld) {
    expect_profiled_program_tuned("-fuse-ld=lld -Wl,--gc-sections");
}

TEST_F(Unwinding, ABacktraceFindsItsWayAtEachInstructionOfAThrow) {
    ASSERT_EQ(build("gcc -O1 -c \"$P/unwinding/stepper.c\";"
                    "$CXX -O2 \"$P/unwinding/stepped.cpp\" stepper.o $SUBJECT -o app"),
              0);
    start();
    wait_for_winner({0, 1, 2});
    enter_phase(1);
    EXPECT_NE(+board->sites[3].code, 0);
    EXPECT_EQ(finish(), 0);
}

TEST_F(Unwinding, ExceptionsWithLlvmsLibunwindLinkedStatically) {
    build_file("exceptions.cpp",
               "-O2 -static-libstdc++ -static-libgcc --rtlib=compiler-rt --unwindlib=libunwind");
    ASSERT_THAT(sh("nm app"), testing::HasSubstr("__unw_step"));
    expect_tuned({0, 1});
}

TEST_F(Unwinding, ExceptionsWithTheOtherLibunwind) {
    build_file("exceptions.cpp", "-O2 -Wl,--no-as-needed -l:libunwind.so.8");
    expect_tuned({0, 1});
}

} // namespace
} // namespace halo
