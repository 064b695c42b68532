// New code means what the original meant.

#include "tests/system/fixture.hpp"

namespace halo {
namespace {

using testing::Contains;
using testing::EndsWith;
using testing::Field;
using testing::HasSubstr;

class Meaning : public SystemTest {
protected:
    void expect_same_bits(const std::string& flags) {
        build_file("floats.c", flags);
        start();
        wait_for("several versions", [&] { return trials() >= 5; });
        wait_for_winner();
        EXPECT_EQ(finish(), 0);
    }

    /// Tunes `app` in phase 0, and has the winner answer the other phases too.
    void expect_tuned_in_all_phases(const Sites& sites = {0}, const std::string& command = "./app") {
        start(command);
        wait_for_winner(sites);
        for (const int phase : {1, 2, 0})
            enter_phase(phase);
        EXPECT_EQ(finish(), 0);
    }

    void expect_sloppy_code_tuned(const std::string& kind, const std::string& flags = "-O2",
                                  const Sites& sites = {0}) {
        ASSERT_EQ(build_file("sloppy.c", flags + " \"$P/elsewhere.c\"", kind), 0);
        expect_tuned_in_all_phases(sites, "./app " + kind);
    }

    void expect_symbols_kept(const std::string& library_flags, const std::string& flags) {
        ASSERT_EQ(
            build(fmt::format(
                "S=\"$P/symbols\"; $CC -O2 -fPIC -shared \"$S/preload.c\" -o preload.so;"
                "$CXX -O2 -fPIC -shared {} \"$S/library.cpp\" -Wl,--version-script=\"$S/versions\" -o lib.so;"
                "$CXX -O2 {} \"$S/main.cpp\" $SUBJECT ./lib.so -o program;"
                "printf '#!/bin/sh\\nLD_PRELOAD=./preload.so exec ./program' > app; chmod +x app",
                library_flags, flags)),
            0);
        start();
        wait_for_winner({0, 1});
        EXPECT_EQ(finish(), 0);
    }

    void build_unwinding(const std::string& flags, const std::string& arguments = "") {
        ASSERT_EQ(build(fmt::format("clang++-22 -O1 -fPIC -shared \"$P/unwinding/thrower.cpp\" -o thrower.so;"
                                    "$CC -O2 {} \"$P/unwinding/main.c\" $SUBJECT -o app",
                                    flags),
                        arguments),
                  0);
    }

    void expect_unwinding_right(const std::string& flags) {
        build_unwinding(flags);
        start();
        wait_for_winner();
        enter_phase(1);
        EXPECT_TRUE(is_new_code(board->sites[1].code));
        EXPECT_EQ(finish(), 0);
    }

    void expect_only_integers_tuned(const std::string& flags) {
        build_file("maths.c", "-O2 -Wl,--no-as-needed -lm " + flags);
        start();
        EXPECT_THAT(wait_for_declined(), HasSubstr("floating-point environment"));
        wait_for_winner({1});
        EXPECT_FALSE(runs_new_code());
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

TEST_F(Meaning, ASectionCallsAnOlderOneAndBothCountForTheProcess) {
    build_file("nested.c");
    start();
    wait_for_winner({0, 1}, 2);
    const Status now = status();
    for (const SectionStatus& section : now.sections)
        EXPECT_EQ(section.functions, 1) << section.root;
    EXPECT_GT(now.processes.at(0).speedup, 1);
    control("resume");
    wait_for("a saving", [&] { return status().saved_seconds > 0; });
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

// A branch of AArch64 spans 128 MiB.
TEST_F(Meaning, HardenedCodeLiesFarFromItsRoom) {
    sh("echo 'char between[300 << 20];' > between.cpp");
    build_file("exceptions.cpp", fmt::format("-O2 -fstack-protector-strong {} {}", branch_protection,
                                             (directory / "between.cpp").string()));
    start();
    wait_for_winner({0, 1});
    // The kernel guards either both or neither.
    const auto guarded = [&](const char* mapping) {
        return sh(fmt::format("sed -n '/ r-x.*{}/,/VmFlags/p' /proc/{}/smaps | grep -cw -m1 bt || true",
                              mapping, pid()));
    };
    EXPECT_EQ(guarded("halo-arena"), guarded("app$"));
    EXPECT_EQ(finish(), 0);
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

TEST_F(Meaning, AHandlerStaysAboveInlinedCodeThatWasBuiltWithoutExceptions) {
    build("$CC -O2 -c \"$P/files/relay.c\"; $CXX -O2 \"$P/files/catcher.cpp\" relay.o $SUBJECT -o app");
    start();
    wait_for_winner({0, 1});
    EXPECT_THAT(status().sections,
                Contains(testing::AllOf(Field(&SectionStatus::root, testing::StartsWith("work")),
                                        Field(&SectionStatus::functions, testing::Gt(1)))));
    EXPECT_EQ(finish(), 0);
}

TEST_F(Meaning, FloatsStayUnfused) {
    expect_same_bits(with_unfused_floats);
}

TEST_F(Meaning, FloatsStayFused) {
#ifdef __x86_64__
    if (!__builtin_cpu_supports("fma"))
        GTEST_SKIP() << "this CPU has no FMA";
#endif
    expect_same_bits(with_fused_floats);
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
    constexpr std::uintptr_t three_loops = 3072; // bytes
    for (const std::uint32_t value : {FIRST_DIVISOR, SECOND_DIVISOR, THIRD_DIVISOR})
        wait_for("code for each value", [&] { return is_compiled_for(value, three_loops); });
    wait_for_winner();
    EXPECT_EQ(finish(), 0);
}

TEST_F(Meaning, LoopInMainIsLeftByAnException) {
    expect_loop_tuned("main", 2, "main");
}

TEST_F(Meaning, LoopThatEndsAfterOneIteration) {
    build_file("short_loop.c");
    expect_tuned();
}

TEST_F(Meaning, LoopInAPthreadIsLeftByReturn) {
    expect_loop_tuned("pthread", 1, "body");
}

TEST_F(Meaning, LoopInAStdThreadIsLeftByBreak) {
    expect_loop_tuned("thread", 0, "_M_run");
}

TEST_F(Meaning, StableArgumentAndFieldsChangeFromAThreadAndAHandler) {
    build_file("settings.c");
    expect_tuned_in_all_phases();
}

TEST_F(Meaning, InterposedVersionedIndirectAndCopiedSymbols) {
    expect_symbols_kept("", "-fno-pic -no-pie");
}

TEST_F(Meaning, SymbolsOfALibraryThatBindsToItself) {
    expect_symbols_kept("-Wl,-Bsymbolic", "-fPIE -pie");
}

TEST_F(Meaning, FirstBacktraceCancelExitAndThrowOfACProgram) {
    expect_unwinding_right("");
}

TEST_F(Meaning, CancelAndExitThroughLandingPads) {
    expect_unwinding_right("-fexceptions");
}

TEST_F(Meaning, UnwinderIsUnloaded) {
    build_unwinding("", "libgcc_s.so.1");
    start("./app libgcc_s.so.1");
    wait_for_new_code();
    enter_phase(1);
    wait_for_winner();
    EXPECT_EQ(finish(), 0);
}

TEST_F(Meaning, AwkwardCalleesAreRecompiledOrCalledWhereTheyAre) {
    build_file("awkward.c", "-O2 -Wno-psabi");
    start();
    wait_for_winner({0, 8, 9, 10, 11, 12});
    // AArch64 passes the wide vector of site 5 in memory, whatever the CPU.
    for (const unsigned site :
         HALO_PROCESSOR == std::string("aarch64") ? Sites{1, 2, 3, 4, 6} : Sites{1, 2, 3, 4, 5, 6})
        EXPECT_FALSE(runs_new_code(site)) << site;
    EXPECT_EQ(finish(), 0);
}

TEST_F(Meaning, ExcludedCalleeIsNotCopied) {
    build_file("arguments.c");
    start("./app", "--set 'tune.exclude=[\"halve\"]'");
    wait_for_winner();
    EXPECT_FALSE(runs_new_code(1));
    EXPECT_EQ(finish(), 0);
}

TEST_F(Meaning, FiberMovesBetweenThreads) {
    build_file("fibers.c", "-O2 \"$P/elsewhere.c\"");
    expect_tuned();
}

TEST_F(Meaning, Coroutines) {
    build_file("coroutines.cpp", "-O2 -std=c++20");
    expect_tuned({0, 1});
}

// The coroutine is split only after the plugin has run.
TEST_F(Meaning, CoroutinesWithoutOptimization) {
    build_file("coroutines.cpp", "-O0 -std=c++20");
    expect_tuned();
}

TEST_F(Meaning, GuardPagesFaultAsOften) {
    build_file("guards.c");
    start();
    wait_for("several versions", [&] { return trials() >= 4; });
    wait_for_winner({0, 1});
    EXPECT_EQ(finish(), 0);
}

TEST_F(Meaning, MathsSetsErrno) {
    build_file("maths.c", "-O2 -Wl,--no-as-needed -lm");
    expect_tuned();
}

TEST_F(Meaning, MathsWithoutErrnoIsNotFolded) {
    build_file("maths.c", "-O2 -fno-math-errno -Wl,--no-as-needed -lm");
    expect_tuned();
}

TEST_F(Meaning, RoundingModeIsSetElsewhere) {
    expect_only_integers_tuned("-DROUNDS_UP");
}

TEST_F(Meaning, DenormalsAreFlushed) {
    expect_only_integers_tuned("-DFLUSHES_TO_ZERO");
}

TEST_F(Meaning, ExceptionFlagsAreRead) {
    expect_only_integers_tuned("-DREADS_FLAGS");
}

TEST_F(Meaning, WaitForAPlainFlagEnds) {
    expect_sloppy_code_tuned("wait");
}

TEST_F(Meaning, LocalSurvivesLongjmp) {
    expect_sloppy_code_tuned("longjmp");
}

TEST_F(Meaning, LocalSurvivesLongjmpWithoutOptimization) {
    expect_sloppy_code_tuned("longjmp", "-O0");
}

TEST_F(Meaning, ShiftsAndConversionsOverflowAlike) {
    expect_sloppy_code_tuned("overflow");
}

TEST_F(Meaning, FilesDisagreeOnTypesAndConst) {
    expect_sloppy_code_tuned("types");
}

TEST_F(Meaning, TailCallsStayJumps) {
    expect_sloppy_code_tuned("tails");
}

TEST_F(Meaning, FunctionsThatTheLinkerFolded) {
    expect_sloppy_code_tuned("twins", "-O2 -ffunction-sections -fuse-ld=lld -Wl,--icf=all", {0, 1});
}

TEST_F(Meaning, RecursionKeepsItsSmallFrames) {
    expect_sloppy_code_tuned("recursion", "-O2", {0, 2});
}

} // namespace
} // namespace halo
