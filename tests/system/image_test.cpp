// A large program is tuned as one image, which keeps all that a section keeps.

#include "tests/system/fixture.hpp"

#include <csignal>

namespace halo {
namespace {

using testing::HasSubstr;
using testing::Not;
using testing::SizeIs;

// The sites of tests/programs/large.
constexpr unsigned direct = 0;
constexpr unsigned by_pointer = 1;
constexpr unsigned floats = 2;
constexpr unsigned shallow = 3;
constexpr unsigned deep = 4;

class Images : public SystemTest {
protected:
    void build_large(const std::string& arguments = "", const std::string& flags = "") {
        ASSERT_EQ(
            build(fmt::format("S=\"$P/large\"; clang-22 -O2 -c \"$S/plain.c\";"
                              "$CC -O2 {} \"$S/main.c\" \"$S/work.c\" \"$S/mix.c\" plain.o $SUBJECT -o app",
                              flags),
                  arguments),
            0);
    }

    /// Holds halod at a moment when an experiment's code runs. That must then end by itself.
    void expect_experiment_to_lapse(const std::string& state) {
        wait_for(state, [&] { return !status().sections.empty() && status().sections[0].state == state; });
        const pid_t daemon = status().pid;
        wait_for("an experiment to be held", [&] {
            for (int look = 0; look < 100'000 && !runs_new_code(direct);)
                ++look;
            kill(daemon, SIGSTOP);
            if (runs_new_code(direct))
                return true;
            kill(daemon, SIGCONT);
            return false;
        });
        for (int round = 0; round < 100 && runs_new_code(direct); ++round)
            wait_for_rounds();
        EXPECT_FALSE(runs_new_code(direct));
        kill(daemon, SIGCONT);
    }
};

TEST_F(Images, ALargeProgramGetsOneAndKeepsIt) {
    build_large();
    start();
    expect_experiment_to_lapse("tuning");
    wait_for_winner({direct, by_pointer, floats, shallow});
    ASSERT_THAT(status().sections, SizeIs(1));
    const SectionStatus image = status().sections[0];
    EXPECT_TRUE(image.is_image);
    EXPECT_GE(image.functions, 50);
    EXPECT_THAT(control("status"), HasSubstr("image of app ("));
    EXPECT_THAT(control("show " + image.id), HasSubstr(" mix"));
    EXPECT_THAT(sh(fmt::format("gdb -batch -p {} -ex 'x/i {}' 2>&1", pid(), +board->sites[direct].code)),
                testing::ContainsRegex("<[a-c][0-7][().a-z]*[+]"));

    enter_phase(1);
    EXPECT_FALSE(runs_new_code(floats));
    EXPECT_FALSE(runs_new_code(deep));
    enter_phase(0);
    EXPECT_TRUE(runs_new_code(floats));

    control("revert");
    wait_for_rounds();
    for (const unsigned site : {direct, by_pointer, floats, shallow})
        EXPECT_FALSE(runs_new_code(site));
    control("resume");
    EXPECT_EQ(finish(), 0);

    start();
    wait_for_winner({direct, by_pointer});
    EXPECT_THAT(log(), Not(HasSubstr("job ")));
    EXPECT_EQ(finish(), 0);
}

TEST_F(Images, TheCallerOfALargeLibraryGetsNoSections) {
    ASSERT_EQ(build("S=\"$P/large\"; clang-22 -O2 -fPIC -c \"$S/plain.c\";"
                    "$CC -O2 -fPIC -shared \"$S/work.c\" \"$S/mix.c\" -o liblarge.so;"
                    "$CC -O2 \"$S/main.c\" plain.o $SUBJECT -L. -llarge -Wl,-rpath,'$ORIGIN' -o app"),
              0);
    start();
    wait_for_winner({direct, by_pointer});
    EXPECT_THAT(status().sections, testing::ElementsAre(testing::Field(&SectionStatus::is_image, true)));
    EXPECT_EQ(finish(), 0);
}

TEST_F(Images, BriefChildrenPoolTheirCountsAndAreBornWithIt) {
    build_large("fork", "-fexceptions");
    start("./app fork");
    wait_for("a winner", [&] { return !status().sections.empty() && status().sections[0].speedup > 1; });
    control("pause");
    // A child may end before its mappings are read, and its parent has the same ones.
    const pid_t parent = status().processes.at(0).pid;
    const auto is_new = [&] {
        wait_for_rounds();
        const std::uintptr_t code = board->sites[direct].code;
        EXPECT_NE(pid(direct), parent);
        return is_new_code_in(parent, code);
    };
    for (int child = 0; child < 10; ++child)
        EXPECT_TRUE(is_new());
    EXPECT_TRUE(is_new_code_in(parent, board->sites[by_pointer].code));
    EXPECT_THAT(log(), Not(HasSubstr("stays original")));
    control("revert");
    EXPECT_FALSE(is_new());
    EXPECT_EQ(finish(), 0);
}

TEST_F(Images, AParentThatMeetsNoGateIsNotAskedOnAndOn) {
    ASSERT_EQ(build("S=\"$P/large\"; clang-22 -O2 -c \"$S/plain.c\" \"$S/main.c\";"
                    "$CC -O2 main.o \"$S/work.c\" \"$S/mix.c\" plain.o $SUBJECT -o app",
                    "fork"),
              0);
    start("./app fork");
    wait_for("halod to give up", [&] { return testing::Value(log(), HasSubstr("without meeting a gate")); });
    wait_for_rounds();
    EXPECT_EQ(finish(), 0);
}

class Interpreters : public SystemTest, public testing::WithParamInterface<const char*> {};

TEST_P(Interpreters, ReachTheImageAndLeaveItWithoutReturning) {
    ASSERT_EQ(build_file("interpreters.c", "-O2 -g", GetParam()), 0);
    start(std::string("./app ") + GetParam(), "--set tune.scope=image");
    wait_for_winner();
    control("revert");
    wait_for_rounds();
    EXPECT_FALSE(runs_new_code());
    control("resume");
    wait_for_new_code();
    EXPECT_EQ(finish(), 0);
}

INSTANTIATE_TEST_SUITE_P(Images, Interpreters, testing::Values("labels", "switch", "calls"),
                         [](const auto& each) { return each.param; });

class Libraries : public SystemTest {
protected:
    /// `main.c` is part of the executable or of the library.
    void build_joined(const std::string& in_library = "", const std::string& in_executable = "$S/main.c") {
        ASSERT_EQ(build(fmt::format(
                      "S=\"$P/joined\"; clang-22 -O2 -fPIC -c \"$S/lookups.c\";"
                      "$CC -O2 {} -fPIC -shared \"$S/library.c\" -o libjoined.so;"
                      "$CC -O2 -fPIC {} lookups.o $SUBJECT -L. -ljoined -Wl,-rpath,'$ORIGIN',-z,lazy -o app",
                      in_library, in_executable)),
                  0);
    }

    /// On AArch64, no code calls the function that these count.
    void expect_no_look_up() {
#ifdef __x86_64__
        volatile std::uintptr_t& look_up = board->sites[4].code;
        EXPECT_NE(+look_up, 0);
        look_up = 0;
        wait_for_rounds();
        EXPECT_EQ(+look_up, 0);
#endif
    }

    void expect_joined(const std::string& options = "") {
        start("./app", options);
        wait_for_winner({0, 1, 3});
        // One arena holds both the caller and the library's functions.
        for (const unsigned site : {1, 3})
            EXPECT_LT(std::abs(static_cast<std::intptr_t>(board->sites[0].code - board->sites[site].code)),
                      1 << 20);
        EXPECT_FALSE(runs_new_code(2));
        expect_no_look_up();
        EXPECT_THAT(control("status"), HasSubstr("with code of libjoined.so"));
        EXPECT_EQ(finish(), 0);
    }
};

TEST_F(Libraries, TheirOwnCodeLooksUpNoThreadLocal) {
    build_joined("$S/main.c", "");
    start();
    wait_for_winner({0, 1});
    expect_no_look_up();
    EXPECT_EQ(finish(), 0);
}

TEST_F(Libraries, ASectionInlinesThemUntilTheyAreUpgraded) {
    build_joined();
    expect_joined();
    build_joined("-DSTEP=5");
    expect_joined();
    EXPECT_THAT(log(), HasSubstr("a library has changed"));
}

TEST_F(Libraries, SoDoesAnImage) {
    build_joined();
    expect_joined("--set tune.scope=image");
}

} // namespace
} // namespace halo
