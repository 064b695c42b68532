// What outlasts halod: crashes while it is down, quarantines, pauses and reverts.

#include "base/digest.hpp"
#include "tests/machine/fixture.hpp"

#include <algorithm>
#include <fstream>

namespace halo {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::Field;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using testing::Optional;

class Downtime : public MachineTest {
protected:
    void SetUp() override {
        MachineTest::SetUp();
        if (!IsSkipped())
            allow("exclude = ['main']");
    }

    void end(unsigned site, int signal) {
        const pid_t process = pid(site);
        kill(process, signal);
        // It is no child of this process, and may stay a zombie.
        wait_for("its end", [&] { return status_of(fmt::format("test -e /proc/{}/exe", process)) != 0; });
    }

    void restart(int signal = SIGKILL) {
        machine->stop_daemon(signal);
        machine->start_daemon();
    }

    void expect_left_alone(const std::string& why) {
        EXPECT_THAT(wait_for_reason(), HasSubstr(why));
        wait_for_rounds();
        EXPECT_FALSE(runs_new_code());
    }

    /// Leaves the site 0 running, and the daemon stopped.
    void quarantine() {
        machine->start_daemon();
        launch("sh -c './app 1 500 & exec ./app 0 500'");
        wait_for("new code", [&] { return runs_new_code(1); });
        end(1, SIGSEGV);
        wait_for_original();
        machine->stop_daemon();
    }
};

TEST_F(Downtime, ACrashIsNoticedAndNoOtherEndIs) {
    const std::string pins = digest(canonical(directory / "state").native()).substr(0, 16);
    machine->start_daemon();
    launch("sh -c 'for site in 1 2 3; do ./app $site 2000 & done; exec ./app 0 500'");
    wait_for_winner({0, 1, 2, 3});
    const SectionStatus section = work_section();
    control(fmt::format("revert {}", pid(2)));

    machine->stop_daemon(SIGKILL);
    end(1, SIGKILL);
    end(2, SIGSEGV);
    machine->start_daemon();
    EXPECT_THAT(status().quarantined, IsEmpty());

    machine->stop_daemon();
    EXPECT_THAT(sh("ls /sys/fs/bpf"), HasSubstr(pins));
    end(3, SIGABRT);
    machine->start_daemon();
    EXPECT_THAT(status().quarantined,
                ElementsAre(AllOf(Field(&Quarantine::exe, app()), Field(&Quarantine::signal, "SIGABRT"),
                                  Field(&Quarantine::configuration, section.configuration))));
    expect_left_alone("quarantined");

    control("forget app");
    restart();
    EXPECT_THAT(status().quarantined, IsEmpty());
    EXPECT_EQ(finish(), 0);
    machine->stop_daemon();
    EXPECT_THAT(sh("ls /sys/fs/bpf"), Not(HasSubstr(pins)));
}

TEST_F(Downtime, ACleanExitIsNoCrashButThatOfALateChildIs) {
    machine->start_daemon();
    launch();
    wait_for_winner();
    machine->stop_daemon();
    EXPECT_EQ(finish(), 0);
    machine->start_daemon();
    EXPECT_THAT(status().quarantined, IsEmpty());

    launch("./app 0 0 parent");
    wait_for_winner();
    machine->stop_daemon(SIGKILL);
    enter_phase(1);
    sh(fmt::format("child=$(tr -d ' ' < /proc/{0}/task/{0}/children); kill -BUS $child; "
                   "while test -e /proc/$child/exe; do sleep 0.01; done",
                   pid()));
    machine->start_daemon();
    EXPECT_THAT(status().quarantined, ElementsAre(Field(&Quarantine::signal, "SIGBUS")));
    EXPECT_EQ(finish(), 0);
}

TEST_F(Downtime, AHandlerThatExitsDoesNotHideTheFault) {
    machine->start_daemon();
    launch("./app 0 0 delayed");
    wait_for_winner();
    machine->stop_daemon(SIGKILL);
    kill(pid(), SIGUSR1);
    sh(fmt::format("while test -e /proc/{}/exe; do sleep 0.01; done", pid()));
    EXPECT_EQ(finish(), SIGILL);
    machine->start_daemon();
    EXPECT_THAT(status().quarantined, ElementsAre(Field(&Quarantine::signal, "SIGILL")));
}

TEST_F(Downtime, HaloctlRunRecordsACrashAfterItsDaemonDied) {
    start();
    wait_for_winner();
    kill(status().pid, SIGKILL);
    wait_for("the notice", [&] { return count_in_log("the command runs on") != 0; });
    kill(pid(), SIGSEGV);
    EXPECT_EQ(finish(), 128 + SIGSEGV);
    start();
    expect_left_alone("quarantined");
    EXPECT_EQ(finish(), 0);
}

TEST_F(Downtime, APauseAndEachRevertLastUntilResume) {
    machine->start_daemon();
    launch("sh -c './app 1 500 & exec ./app 0 500'");
    wait_for_winner({0, 1});
    const unsigned paused_at = trials();
    restart(SIGTERM);
    EXPECT_TRUE(status().paused);

    for (const std::string& target : {std::to_string(pid()), std::string("app"), std::string()}) {
        control("revert " + target);
        restart();
        EXPECT_TRUE(status().reverted);
        expect_left_alone("reverted");
        if (target == std::to_string(pid())) {
            wait_for("the other's winner", [&] { return runs_new_code(1); });
            EXPECT_EQ(trials(), paused_at);
        }
        machine->stop_daemon();
        control("resume");
        machine->start_daemon();
        EXPECT_FALSE(status().paused || status().reverted);
        wait_for_new_code();
    }
    EXPECT_EQ(finish(), 0);
}

TEST_F(Downtime, ARevertOfAPidSparesItsNextHolder) {
    machine->start_daemon();
    launch();
    wait_for_new_code();
    const pid_t reverted = pid();
    control(fmt::format("revert {}", reverted));
    EXPECT_EQ(finish(), 0);
    machine->stop_daemon();
    std::ofstream("/proc/sys/kernel/ns_last_pid") << reverted - 1;
    launch();
    ASSERT_EQ(pid(), reverted);
    machine->start_daemon();
    wait_for_new_code();
    EXPECT_EQ(finish(), 0);
}

TEST_F(Downtime, AQuarantineHoldsWhateverBecomesOfTheStore) {
    sh("mount -t tmpfs -o size=4M tmpfs state; ln -s $PWD/bus state/halo.bus");
    quarantine();

    // The database alone must do, as after an upgrade.
    sh("rm state/quarantines; ! cat /dev/zero > state/ballast");
    machine->start_daemon();
    expect_left_alone("quarantined");
    EXPECT_THAT(control("status"), AllOf(HasSubstr("Store: cannot open"), HasSubstr("store.db")));
    EXPECT_THAT(sh("! haloctl --state state forget app"), HasSubstr("nothing was changed"));
    control("pause");
    restart();
    EXPECT_TRUE(status().paused);
    sh("rm state/ballast");
    wait_for("the store to be reopened", [&] { return !status().store_trouble; });

    machine->stop_daemon();
    sh("yes | head -c 8192 > state/store.db");
    machine->start_daemon();
    expect_left_alone("quarantined");

    EXPECT_THAT(sh("mv bus aside; ! haloctl --state state forget app; mv aside bus"),
                HasSubstr("a halod is using"));
    machine->stop_daemon();
    control("forget app");
    EXPECT_THAT(sh("! haloctl --state state forget app"), HasSubstr("nothing is stored about"));
    machine->start_daemon();
    EXPECT_THAT(status().quarantined, IsEmpty());
    EXPECT_EQ(finish(), 0);
    sh("umount -l state");
}

TEST_F(Downtime, NothingIsTunedUntilAStoreCanBeRead) {
    machine->start_daemon();
    launch();
    wait_for_winner();
    const unsigned stored = trials();
    machine->stop_daemon();

    sh("mv state/store.db aside; mkdir state/store.db");
    machine->start_daemon();
    expect_left_alone("the store cannot be read");
    EXPECT_THAT(status().store_trouble, Optional(HasSubstr("Is a directory")));

    kill(machine->daemon(), SIGSTOP);
    sh("rmdir state/store.db; mv aside state/store.db");
    kill(machine->daemon(), SIGCONT);
    wait_for("the stored winner", [&] { return is_compiled_for(FIRST_DIVISOR); });
    EXPECT_EQ(trials(), stored);
    EXPECT_EQ(status().store_trouble, std::nullopt);
    EXPECT_EQ(finish(), 0);
}

} // namespace
} // namespace halo
