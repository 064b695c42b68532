#include "tests/machine/fixture.hpp"

#include <algorithm>

namespace halo {
namespace {

using testing::HasSubstr;
using testing::IsEmpty;
using testing::SizeIs;

class Quarantines : public MachineTest {
protected:
    void SetUp() override {
        MachineTest::SetUp();
        if (IsSkipped())
            return;
        allow();
        machine->start_daemon();
    }

    /// Runs the program again whenever it fails, as systemd would.
    void expect_one_crash(const std::string& trait) {
        launch(fmt::format("sh -c 'until ./app 0 0 {}; do echo >> crashes; done'", trait));
        wait_for("a quarantine", [&] { return !status().quarantined.empty(); });
        wait_for_rounds();
        EXPECT_THAT(wait_for_reason(), HasSubstr("SIGILL with new code for work"));
        EXPECT_EQ(status().quarantined.at(0).configuration, "instrumented");
        EXPECT_EQ(finish(), 0);
        EXPECT_EQ(read("crashes"), "\n");
    }
};

TEST_F(Quarantines, ACrashTakesTheCodeOutEverywhereUntilItIsForgotten) {
    sh("cp app app-copy");
    launch("sh -c './app 1 500 & ./app 2 500 & ./app-copy 3 500 & exec ./app 0 500'");
    wait_for_winner({0, 1, 2, 3});
    const SectionStatus section = work_section();

    kill(pid(2), SIGKILL);
    wait_for("its end", [&] { return status().processes.size() == 3; });
    EXPECT_THAT(status().quarantined, IsEmpty());

    kill(pid(1), SIGSEGV);
    wait_for_original(0);
    wait_for_original(3);
    ASSERT_THAT(status().quarantined, SizeIs(1));
    const Quarantine quarantine = status().quarantined.front();
    EXPECT_EQ(quarantine.exe, app());
    EXPECT_EQ(quarantine.section, section.id);
    EXPECT_EQ(quarantine.configuration, section.configuration);
    EXPECT_EQ(process().state, "quarantined");
    EXPECT_THAT(log(), HasSubstr(fmt::format("SIGSEGV with new code for work (section {}, configuration: {})",
                                             section.id, section.configuration)));
    EXPECT_EQ(finish(), 0);

    machine->stop_daemon(SIGKILL);
    machine->start_daemon();
    launch();
    control("resume");
    EXPECT_THAT(wait_for_reason(), HasSubstr("haloctl forget " + app()));
    EXPECT_FALSE(runs_new_code());

    control("forget app");
    wait_for_winner();
    EXPECT_THAT(status().quarantined, IsEmpty());
    EXPECT_EQ(finish(), 0);
}

TEST_F(Quarantines, BadCodeCrashesAProgramOnce) {
    expect_one_crash("allergic");
}

TEST_F(Quarantines, AHandlerThatExitsDoesNotHideTheFault) {
    expect_one_crash("reporting");
}

TEST_F(Quarantines, ACrashOnTheOriginalCodeIsNotHalos) {
    launch("sh -c './app 1 500 & exec ./app 0 500'");
    wait_for_winner({0, 1});
    control(fmt::format("revert {}", pid(1)));
    kill(pid(1), SIGSEGV);
    wait_for("its end", [&] { return status().processes.size() == 1; });
    EXPECT_THAT(status().quarantined, IsEmpty());
    EXPECT_TRUE(runs_new_code());
    EXPECT_EQ(finish(), 0);
}

} // namespace
} // namespace halo
