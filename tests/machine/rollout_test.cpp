// An operator decides where Halo tunes, and which of its winners run.

#include "tests/machine/fixture.hpp"

namespace halo {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

class Rollout : public MachineTest {
protected:
    void change_policy(const std::string& lines) {
        allow(lines);
        control("reload");
    }

    void wait_until_ruled_out() {
        wait_for_original();
        wait_for("the cause", [&] { return count_in_log("back on the original code") != 0; });
        EXPECT_THAT(log(), HasSubstr("a pin, a ban or its policy rules the winner out"));
    }
};

TEST_F(Rollout, WhatIsHeldOutKeepsItsOriginalCode) {
    allow();
    machine->start_daemon();
    launch();
    wait_for_winner();
    for (const std::string key : {"process_share", "host_share"}) {
        change_policy(key + " = '0%'");
        wait_for_original();
        EXPECT_EQ(process().state, "held-out");
        EXPECT_THAT(process().reason.value(), HasSubstr(key));
        change_policy(key + " = '100%'");
        wait_for_new_code();
    }
    EXPECT_EQ(finish(), 0);
}

TEST_F(Rollout, OnlyAPinnedWinnerRunsWhereApprovalIsNeeded) {
    allow();
    machine->start_daemon("--verbose");
    launch();
    wait_for_winner();
    const std::string winner = work_section().configuration;
    change_policy("mode = 'approved'");
    control("resume");
    wait_for_original();
    EXPECT_THAT(wait_for_reason(), HasSubstr("no stored winner of it is pinned"));
    control("pin work");
    wait_for_new_code();
    EXPECT_EQ(finish(), 0);

    machine->stop_daemon();
    sh(": >log");
    machine->start_daemon("--verbose");
    launch();
    wait_for("the pinned winner", [&] { return is_compiled_for(FIRST_DIVISOR); });
    for (int round = 0; round < 50; ++round) {
        wait_for_rounds();
        ASSERT_TRUE(runs_new_code());
    }
    EXPECT_EQ(work_section().pinned, winner);
    EXPECT_EQ(count_in_log(": job "), 0);
    control("lift work");
    wait_until_ruled_out();
    EXPECT_EQ(finish(), 0);
}

TEST_F(Rollout, ABannedWinnerLeavesAtOnceAndStaysOutUntilTheBanIsLifted) {
    allow("strategy = 'jit-once'");
    machine->start_daemon();
    launch();
    wait_for_winner();
    const std::string winner = work_section().configuration;
    EXPECT_THAT(sh("! haloctl --state state ban --fleet work 2>&1"), HasSubstr("in no fleet"));
    control("ban work");
    wait_until_ruled_out();
    control("forget " + app());
    machine->stop_daemon();
    machine->start_daemon();
    control("resume");
    wait_for("the search to end", [&] { return work_section().state == "original"; });
    EXPECT_THAT(work_section().banned, ElementsAre(winner));
    EXPECT_THAT(sh("! haloctl --state state pin work 2>&1"), HasSubstr("has no winner"));
    control("lift work");
    wait_for_winner();
    EXPECT_EQ(finish(), 0);
}

TEST_F(Rollout, CodeComesOutOfAProcessWhoseIrHasGone) {
    sh("halo-cc -fhalo-split -O2 \"$P/server.c\" subject.o -o app; halo-split app");
    allow("scope = 'image'");
    machine->start_daemon();
    launch();
    wait_for_winner();
    machine->stop_daemon();
    sh("rm app.halo");
    machine->start_daemon();
    wait_for_original();
    EXPECT_THAT(wait_for_reason(), HasSubstr("its IR was split off, and is not installed"));
    EXPECT_EQ(finish(), 0);
}

TEST_F(Rollout, AnImageCanBeBannedToo) {
    allow("scope = 'image'");
    machine->start_daemon();
    launch();
    wait_for_winner();
    control("ban 'image of app'");
    wait_until_ruled_out();
    EXPECT_THAT(control("status"), HasSubstr("its image is banned"));
    control("lift 'image of app'");
    wait_for_new_code();
    EXPECT_EQ(finish(), 0);
}

} // namespace
} // namespace halo
