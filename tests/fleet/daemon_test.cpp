// Whole daemons in a fleet.

#include "fleet/messages.hpp"
#include "model/configuration_text.hpp"
#include "tests/fleet/loopback.hpp"
#include "tests/fleet/postgres.hpp"
#include "tests/system/fixture.hpp"

namespace halo {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

using Daemons = SystemTest;

TEST_F(Daemons, ASecondOneWithAnEmptyStoreIsHintedTheWinnerOfTheFirst) {
    const Postgres server;
    const std::string joining = "--set fleet.url=" + server.url();
    build_file("divide.c");
    start("./app", joining);
    wait_for_winner();
    const auto winners_from = [&](const char* hosts) {
        wait_for("findings", [&] {
            return status().fleet.value().queued == 0 &&
                   server.sql("select count(distinct host) from halo_findings where speedup > 1") == hosts;
        });
    };
    winners_from("1");
    ASSERT_EQ(finish(), 0);

    // The second might think of the same by itself, so the winner gets a mark that it would not.
    server.sql("delete from halo_findings where speedup < (select max(speedup) from halo_findings)");
    Configuration winner =
        fleet::configuration_from(server.sql("select min(configuration) from halo_findings")).value();
    const std::string unmarked = fleet::text_of(winner);
    winner["jump_threading"] = 60;
    winner["align_loops"] = 6;
    winner["slp"] = -5;
    server.sql(fmt::format("update halo_findings set configuration = '{}' where configuration = '{}'",
                           fleet::text_of(winner), unmarked));

    sh("rm -r state");
    start("./app", joining);
    wait_for("the hint", [&] { return testing::Value(log(), HasSubstr(describe(winner))); });
    wait_for_winner();
    winners_from("2");
    EXPECT_EQ(finish(), 0);
}

TEST_F(Daemons, WhatOneBansForTheFleetStaysOutOfAnother) {
    const Postgres server;
    const std::string joining = "--set tune.strategy=jit-once --set fleet.url=" + server.url();
    build_file("divide.c");
    start("./app", joining);
    wait_for_winner();
    const SectionStatus winner = work_section();
    control("ban --fleet " + winner.id);
    wait_for("the ban to be sent", [&] { return server.sql("select count(*) from halo_rulings") == "1"; });
    ASSERT_EQ(finish(), 0);

    sh("rm -r state");
    start("./app", joining);
    wait_for("the search to end", [&] { return work_section().state == "original"; });
    EXPECT_THAT(work_section().banned, testing::ElementsAre(winner.configuration));
    wait_for_rounds();
    EXPECT_FALSE(runs_new_code());
    control("lift --fleet " + winner.id);
    wait_for_winner();
    EXPECT_EQ(finish(), 0);
}

TEST_F(Daemons, TuningGoesOnBesideAMuteServerAndThePasswordShowsNowhere) {
    const Loopback mute;
    listen(mute.socket.get(), SOMAXCONN);
    build_file("divide.c");
    start("./app", fmt::format("--set fleet.url=postgresql://halo:secret@127.0.0.1:{}/halo", mute.port));
    wait_for_winner();
    wait_for("trouble", [&] { return status().fleet.value().trouble.has_value(); });
    EXPECT_GT(status().fleet->queued, 0);
    const std::string arguments =
        sh(fmt::format("ps -ww -o args -p {0},{1} --ppid {0}", status().pid, runner()));
    EXPECT_THAT(arguments, AllOf(HasSubstr("haloctl run"), HasSubstr("halod"), HasSubstr("halo-fleet")));
    EXPECT_THAT(arguments + control("status") + control("status --json") + log(),
                AllOf(HasSubstr("postgresql://halo@127.0.0.1"), Not(HasSubstr("secret"))));
    EXPECT_EQ(finish(), 0);
}

} // namespace
} // namespace halo
