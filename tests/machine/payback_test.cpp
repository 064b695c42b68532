// Halo keeps only what pays, and says truly what that is.

#include "tests/machine/fixture.hpp"

namespace halo {
namespace {

using testing::HasSubstr;
using testing::Not;
using testing::Optional;

constexpr char dismissed[] = "back on the original code, which is now faster";

/// The parameter is `tune.scope`.
class Checks : public MachineTest, public testing::WithParamInterface<std::string> {};

TEST_P(Checks, MeasureAWinnerUntilItTurnsSlow) {
    allow(fmt::format("strategy = 'jit-once'\nscope = '{}'", GetParam()));
    machine->start_daemon();
    launch();
    wait_for_winner();
    control("resume");
    wait_for("a measured gain", [&] {
        const ProgramGain gain = status().gains.at(0);
        return gain.low > 1 && gain.high >= gain.speedup && gain.saved_seconds > 0 && gain.spent_seconds > 0;
    });
    EXPECT_THAT(control("metrics"), HasSubstr("halo_program_speedup_low_ratio{exe=\"" + app()));
    EXPECT_THAT(log(), Not(HasSubstr(dismissed)));

    kill(pid(), SIGUSR2);
    wait_for("the winner to be out", [&] { return count_in_log(dismissed) != 0; });
    control("pause");
    wait_for_rounds();
    EXPECT_FALSE(runs_new_code());
    EXPECT_EQ(status().gains.at(0).speedup, 1);
    EXPECT_EQ(finish(), 0);
}

INSTANTIATE_TEST_SUITE_P(Scopes, Checks, testing::Values("sections", "image"),
                         [](const auto& each) { return each.param; });

using Accounts = MachineTest;

TEST_F(Accounts, SpendingStopsWhereNothingWinsAndStaysStoppedAfterARestart) {
    allow("payback = '10s'");
    machine->start_daemon();
    launch("./app 0 0 sour");
    const auto rests = [&] {
        return testing::Value(work_section().reason, Optional(HasSubstr("would not pay")));
    };
    wait_for("the search to rest", rests);
    const unsigned tried = trials();
    const double spent = status().gains.at(0).spent_seconds;
    EXPECT_NE(+board->sites[1].code, 0);
    EXPECT_LE(tried, 3);

    machine->stop_daemon();
    machine->start_daemon();
    wait_for("the search to rest again", rests);
    EXPECT_EQ(trials(), tried);
    EXPECT_GE(status().gains.at(0).spent_seconds, spent);

    allow("payback = 'off'");
    control("reload");
    wait_for("more search", [&] { return trials() > tried; });
    EXPECT_EQ(finish(), 0);
}

using Latency = MachineTest;

TEST_F(Latency, AServerRunsSlowCodeOnlyAsOftenAsItsPolicyAllows) {
    allow("max_delayed = '0.01%'");
    machine->start_daemon();
    launch("./app 0 0 connected");
    wait_for("slow code", [&] { return board->sites[1].code != 0; });
    int delayed = 0;
    for (int look = 0; look < 200; ++look) {
        board->sites[1].code = 0;
        wait_for_rounds();
        delayed += board->sites[1].code != 0;
    }
    EXPECT_LE(delayed, 6);

    allow("max_delayed = '100%'");
    control("reload");
    wait_for("trials", [&] { return trials() > 1; });
    EXPECT_EQ(finish(), 0);
}

using ShortRuns = MachineTest;

TEST_F(ShortRuns, ArePooledAndStartOnTheWinnerUntilItTurnsSlow) {
    allow("strategy = 'jit-once'");
    machine->start_daemon();
    launch("sh -c 'while ./app 0 0 brief; do :; done'");
    wait_for("a winner", [&] { return count_in_log("swapped in") != 0; });
    control("pause");
    for (int run = 0; run < 3; ++run) {
        const pid_t earlier = pid(1);
        wait_for("another run on new code", [&] { return pid(1) != earlier; });
    }
    control("resume");
    sh("touch sour");
    wait_for("the winner to be out", [&] { return work_section().configuration.empty(); });
    EXPECT_EQ(finish(), 0);
}

} // namespace
} // namespace halo
