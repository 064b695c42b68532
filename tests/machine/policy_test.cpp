// What the system's halod does as its policy files, and it itself, come and go.

#include "tests/machine/fixture.hpp"

namespace halo {
namespace {

using testing::ElementsAre;
using testing::EndsWith;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Optional;

using Policies = MachineTest;

TEST_F(Policies, AFileAppliesToARunningProcessUntilItIsTightenedOrRemoved) {
    launch();
    machine->start_daemon();
    EXPECT_THAT(wait_for_reason(), HasSubstr("no policy matches"));
    EXPECT_THAT(sh(fmt::format("cat /proc/{}/maps", pid())), testing::Not(HasSubstr("memfd")));

    allow();
    wait_for_winner();
    EXPECT_TRUE(is_compiled_for(FIRST_DIVISOR));
    EXPECT_THAT(process().policy, Optional(EndsWith("/50-app.toml")));

    allow("mode = 'of'");
    EXPECT_NE(status_of("haloctl --state state reload"), 0);
    EXPECT_THAT(status().config_errors, ElementsAre(HasSubstr("50-app.toml:5")));
    wait_for_rounds();
    EXPECT_TRUE(runs_new_code());

    for (const char* tighter : {"specialize = false", "exclude = ['work']", "mode = 'observe'"}) {
        allow(tighter);
        control("reload");
        wait_for_rounds();
        EXPECT_FALSE(runs_new_code()) << tighter;
        allow();
        control("reload");
        wait_for("the stored winner", [&] { return is_compiled_for(FIRST_DIVISOR); });
    }

    allow("mode = 'off'", "10-first.toml");
    wait_for_original();
    EXPECT_THAT(process().policy, Optional(EndsWith("/10-first.toml")));
    sh("rm etc/policy.d/10-first.toml");
    wait_for("the stored winner", [&] { return is_compiled_for(FIRST_DIVISOR); });
    sh("rm etc/policy.d/50-app.toml");
    wait_for_original();
    EXPECT_THAT(log(), HasSubstr("back on the original code: no policy matches it any more"));
    EXPECT_EQ(finish(), 0);
}

TEST_F(Policies, AWrongFileLetsNoBroaderOneMatch) {
    const auto expect_held_up_by = [&](const char* file) {
        wait_for(file, [&] { return testing::Value(wait_for_reason(), HasSubstr(file)); });
        EXPECT_THAT(sh(fmt::format("cat /proc/{}/maps", pid())), testing::Not(HasSubstr("memfd")));
    };
    machine->configure("policy.d/10-wrong.toml", "[match]\nexee = '*'\n");
    machine->start_daemon();
    allow();
    EXPECT_NE(status_of("haloctl --state state reload"), 0);
    EXPECT_THAT(status().policies, ElementsAre(EndsWith("/50-app.toml")));
    launch();
    expect_held_up_by("10-wrong.toml is wrong");

    machine->configure("policy.d/10-wrong.toml", "match.exe = '/another'\ntune.mode = 'of'");
    EXPECT_NE(status_of("haloctl --state state reload"), 0);
    wait_for_winner();
    sh("rm etc/policy.d/10-wrong.toml; haloctl --state state reload");
    EXPECT_THAT(status().config_errors, IsEmpty());

    // At a reload, what is being tuned goes on, but nothing else is taken up.
    sh("ln -s nowhere etc/policy.d/20-unreadable.toml; ! haloctl --state state reload");
    wait_for_rounds();
    EXPECT_TRUE(runs_new_code());
    EXPECT_EQ(finish(), 0);
    launch();
    expect_held_up_by("20-unreadable.toml is wrong");
    EXPECT_EQ(finish(), 0);
}

TEST_F(Policies, AnExceptionHoldsThroughALinkAndForAUserWithNoName) {
    allow();
    sh("ln -s . bin");
    machine->configure("policy.d/10-off.toml",
                       fmt::format("match.exe = '{}/bin/app'\ntune.mode = 'off'", directory.string()));
    machine->start_daemon();
    launch("setpriv --reuid=54321 ./app");
    EXPECT_THAT(wait_for_reason(), HasSubstr("mode = \"off\""));

    machine->configure("policy.d/10-off.toml", "match.user = 'someone-in-ldap'\ntune.mode = 'off'");
    control("reload");
    wait_for("the doubt",
             [&] { return testing::Value(wait_for_reason(), HasSubstr("look-up of user 54321")); });
    EXPECT_FALSE(runs_new_code());
    EXPECT_EQ(finish(), 0);
}

TEST_F(Policies, ARestartAdoptsEvenAnIdleProcess) {
    allow();
    machine->start_daemon();
    launch();
    wait_for_winner();
    machine->stop_daemon();
    wait_for_rounds();
    EXPECT_TRUE(runs_new_code());

    kill(pid(), SIGSTOP);
    machine->start_daemon();
    EXPECT_THAT(process().state, testing::StartsWith("tun"));
    machine->stop_daemon();
    kill(pid(), SIGCONT);
    wait_for_rounds();
    EXPECT_TRUE(runs_new_code());

    kill(pid(), SIGSTOP);
    sh("rm etc/policy.d/*");
    machine->start_daemon();
    machine->stop_daemon();
    kill(pid(), SIGCONT);
    wait_for_rounds();
    EXPECT_FALSE(runs_new_code());
    EXPECT_EQ(finish(), 0);
}

TEST_F(Policies, AStopBeforeAProcessHasAttachedAgainLeavesItsWinnerIn) {
    allow();
    machine->start_daemon();
    launch("./app 0 0 distracted");
    wait_for_winner();
    machine->stop_daemon();

    enter_phase(1);
    machine->start_daemon();
    wait_for("a request to attach", [&] {
        return status_of(fmt::format("ls -l /proc/{}/fd | grep halo-arena", machine->daemon())) == 0;
    });
    machine->stop_daemon();
    enter_phase(0);
    EXPECT_TRUE(runs_new_code());
    EXPECT_EQ(finish(), 0);
}

TEST_F(Policies, AChildOfAnotherUserSeesNoLaterCode) {
    allow();
    machine->start_daemon();
    launch("./app 0 0 parent");
    wait_for_winner();
    control("resume");
    board->phase = 1;
    wait_for("code for the new value", [&] { return is_compiled_for(SECOND_DIVISOR); });

    const std::string child = sh(fmt::format("printf %d $(cat /proc/{0}/task/{0}/children)", pid()));
    const std::string arena = sh(fmt::format(
        "head -c 2M /proc/{0}/map_files/$(awk '/r-xs.*halo-arena/ {{print $1}}' /proc/{0}/maps); kill {0}",
        child));
    const auto holds = [&](std::uint32_t value) {
        return arena.find(reinterpret_cast<const char*>(&value), 0, sizeof value) != arena.npos;
    };
    EXPECT_TRUE(holds(FIRST_DIVISOR));
    EXPECT_FALSE(holds(SECOND_DIVISOR));
    EXPECT_EQ(finish(), 0);
}

TEST_F(Policies, AProcessThatCannotReachOneSocketTriesTheOther) {
    allow();
    machine->start_daemon();
    sh("mv attach aside");
    launch();
    wait_for("new code, through the bus", [&] { return runs_new_code(); });
    EXPECT_EQ(finish(), 0);

    sh("mv aside attach");
    machine->kill_bus();
    launch();
    wait_for("new code, without the bus", [&] { return runs_new_code(); });
    EXPECT_EQ(finish(), 0);
}

TEST_F(Policies, AProcessOfHaloctlRunIsLeftToThat) {
    sh("mkdir run; cp app run; ln board run");
    machine->configure("policy.d/all.toml", fmt::format("[match]\nexe = '{}/*'\n", directory.string()));
    launch("sh -c 'cd run; exec haloctl run -- ./app'");
    wait_for("new code", [&] { return runs_new_code(); });
    machine->start_daemon();
    EXPECT_THAT(wait_for_reason(), HasSubstr("haloctl run"));
    EXPECT_EQ(finish(), 0);
}

TEST_F(Policies, SoIsAnOrphanThatHaloctlRunHasNotAttachedTo) {
    allow();
    machine->start_daemon();
    launch("haloctl run --set tune.mode=observe -- sh -c '(setsid ./app &); until test -e done; do sleep "
           "0.1; done'");
    EXPECT_THAT(wait_for_reason(), HasSubstr("started by haloctl run"));
    EXPECT_THAT(sh(fmt::format("cat /proc/{}/maps; touch done", pid())), testing::Not(HasSubstr("memfd")));
    EXPECT_EQ(finish(), 0);
}

} // namespace
} // namespace halo
