// A process is tuned whatever its habits, and does not notice.

#include "tests/system/fixture.hpp"

#include <csignal>

namespace halo {
namespace {

using testing::Contains;
using testing::Field;
using testing::HasSubstr;
using testing::Not;

class Process : public SystemTest {
protected:
    void expect_habit_tuned(const std::string& habit) {
        build_file("habits.c");
        expect_tuned({0}, "./app " + habit);
    }

    /// Has the program confine itself in the middle of a trial.
    void confine_in_a_trial(const std::string& way) {
        build_file("confined.c");
        start("./app " + way + " 1");
        wait_for_new_code();
        enter_phase(1);
    }

    /// The inodes of the rings that a process maps.
    std::string rings(pid_t process) {
        return sh(fmt::format("awk '/halo-ring/ {{ print $5 }}' /proc/{}/maps", process));
    }
};

TEST_F(Process, ManyThreadsOnSmallStacksAfterMainHasLeft) {
    expect_habit_tuned("threads");
}

TEST_F(Process, WorkInASignalHandlerOnItsOwnStack) {
    expect_habit_tuned("handler");
}

TEST_F(Process, ForksInATrialAndWithAWinner) {
    build_file("habits.c");
    start("./app fork");
    wait_for_new_code();
    board->phase = 1;
    wait_for_winner({1});

    board->phase = 2;
    wait_for_rounds();
    EXPECT_NE(pid(2), pid(1));
    EXPECT_TRUE(runs_new_code(2));
    control("revert");
    wait_for_rounds();
    EXPECT_FALSE(runs_new_code(2));
    EXPECT_EQ(finish(), 0);
}

TEST_F(Process, DaemonisesAndClosesEveryDescriptor) {
    build_file("habits.c");
    // The run ends with its command, so that must outlast the daemon.
    start("sh -c './app daemon; while ! test -e done; do sleep 0.1; done'");
    wait_for_winner();
    EXPECT_EQ(sh(fmt::format("ls /proc/{}/fd", pid())), "");
    sh("touch done");
    EXPECT_EQ(finish(), 0);
}

TEST_F(Process, GainsNoThreadLibraryDescriptorOrSignalState) {
    build_file("habits.c");
    start();
    const std::string inventory = fmt::format("cd /proc/{}; ls task fd; grep '^Sig[BIC]' status; grep -o "
                                              "'/.*' maps | grep -v memfd:halo- | sort -u",
                                              pid());
    control("revert");
    const std::string before = sh(inventory);
    ASSERT_FALSE(runs_new_code());
    control("resume");
    wait_for_winner();
    EXPECT_EQ(sh(inventory), before);
    EXPECT_EQ(status_of(fmt::format("grep -E '^[^ ]+ .wx' /proc/{}/maps", pid())), 1);
    EXPECT_EQ(finish(), 0);
}

TEST_F(Process, IsStoppedAndExecsInATrial) {
    build_file("habits.c");
    start("./app exec");
    wait_for_new_code();
    kill(pid(), SIGSTOP);
    status();
    kill(pid(), SIGCONT);
    board->phase = 1;
    wait_for_rounds();
    wait_for_winner();
    EXPECT_EQ(read(fmt::format("/proc/{}/cmdline", pid())), std::string("./app\0", 6));
    EXPECT_EQ(finish(), 0);
}

TEST_F(Process, DeniesWritableCode) {
    if (build_file("habits.c", "-O2", "mdwe") == 77)
        GTEST_SKIP() << "this kernel lacks PR_SET_MDWE";
    expect_tuned({0}, "./app mdwe");
}

TEST_F(Process, UnprivilegedAndReplacedByAnUpgrade) {
    build_file("habits.c");
    start("./app", "", "SUDO_UID=65534 SUDO_GID=65534 haloctl");
    sh("cp plain/app next; mv next app");
    wait_for_winner();
    EXPECT_THAT(status().processes, Contains(Field(&ProcessStatus::uid, 65534)));
    EXPECT_EQ(finish(), 0);
}

TEST_F(Process, CollectsBlockedSignals) {
    expect_habit_tuned("sigwait");
}

TEST_F(Process, WaitsForAnyChild) {
    expect_habit_tuned("reap");
}

TEST_F(Process, ReusesDescriptorNumbers) {
    expect_habit_tuned("descriptors");
}

TEST_F(Process, WorkInItsOwnMallocAndMemset) {
    build_file("allocator.c");
    start();
    wait_for_winner({0, 1}, 2);
    EXPECT_EQ(finish(), 0);
}

TEST_F(Process, ForksAtAnyInstruction) {
    build_file("snapshots.c");
    expect_tuned();
}

TEST_F(Process, WorkInAHandlerThatInterruptsThrows) {
    build_file("interrupted.cpp");
    start();
    wait_for("several trials", [&] { return trials() >= 2; });
    wait_for_winner();
    EXPECT_EQ(finish(), 0);
}

TEST_F(Process, DropsPrivilegesInATrial) {
    confine_in_a_trial("user");
    wait_for("a winner for the new user", [&] {
        return std::ranges::any_of(status().sections, [](const SectionStatus& each) {
            return each.uid == 65534 && each.speedup > 1;
        });
    });
    wait_for_winner();
    EXPECT_EQ(finish(), 0);
}

TEST_F(Process, UnprivilegedChildGetsARingOfItsOwn) {
    build_file("confined.c");
    start("./app worker 1");
    wait_for_new_code();
    const pid_t parent = pid();
    const std::string ring = rings(parent);
    ASSERT_NE(ring, "");
    enter_phase(1);
    ASSERT_NE(pid(), parent);
    wait_for("a ring of its own", [&] { return rings(pid()) != ring; });
    wait_for_winner();
    EXPECT_EQ(finish(), 0);
}

TEST_F(Process, ForbidsSocketsInATrial) {
    confine_in_a_trial("socket");
    wait_for_winner();
    EXPECT_EQ(finish(), 0);
}

TEST_F(Process, ForbidsEverySystemCallInATrialFromAnotherFile) {
    build("clang-22 -O2 -c \"$P/sandbox.c\"; $CC -O2 \"$P/sandboxed.c\" sandbox.o $SUBJECT -o app");
    start();
    wait_for_new_code();
    enter_phase(1);
    wait_for_winner();
    EXPECT_EQ(finish(), 0);
}

TEST_F(Process, EntersStrictModeInATrial) {
    confine_in_a_trial("strict");
    EXPECT_THAT(wait_for_reason(), HasSubstr("strict mode"));
    EXPECT_EQ(finish(), 0);
}

TEST_F(Process, ForksFromAnotherThreadWhileItAttaches) {
    build_file("forking.c");
    expect_tuned();
}

TEST_F(Process, StaysWithinItsAddressSpaceAndLocksItLater) {
    ASSERT_EQ(build_file("limited.c"), 0);
    start();
    wait_for_winner();
    enter_phase(1);
    EXPECT_TRUE(runs_new_code());
    EXPECT_EQ(finish(), 0);
}

TEST_F(Process, HasLockedAllItsMemoryAndPinsOnlyAPartOfItsRoom) {
    ASSERT_EQ(build_file("locked.c", "-O2 -DLARGE"), 0);
    start();
    wait_for_winner();
    const auto kilobytes = [&](const char* field) {
        return std::stoi(sh(fmt::format("awk '$1 == \"{}:\" {{ print $2 }}' /proc/{}/status", field, pid())));
    };
    EXPECT_LT(kilobytes("RssShmem"), 17'000);
    EXPECT_LT(kilobytes("VmSize") - kilobytes("VmLck"), 100);
    EXPECT_EQ(finish(), 0);
}

TEST_F(Process, HasLockedAllItsMemoryWithinALimit) {
    build_file("locked.c");
    expect_tuned({0}, "./app roomy");
}

TEST_F(Process, HasChangedItsRoot) {
    build_file("confined.c");
    expect_tuned({0}, "./app chroot 0");
}

TEST_F(Process, SeesNeitherTheHostsSocketsNorItsNetwork) {
    build_file("divide.c");
    expect_tuned({0}, "unshare --mount --net sh -c 'mount -t tmpfs none /run; exec ./app'");
}

TEST_F(Process, ChangesItsRootInATrial) {
    confine_in_a_trial("chroot");
    wait_for_winner();
    EXPECT_EQ(finish(), 0);
}

TEST_F(Process, HasItsOwnUserNamespace) {
    if (build_file("confined.c", "-O2", "namespace 0") != 0)
        GTEST_SKIP() << "this kernel allows no user namespace";
    expect_tuned({0}, "./app namespace 0");
}

TEST_F(Process, LinksItsOwnLlvm) {
    build("echo 'void* LLVMContextCreate(void); __attribute__((constructor)) void use(void) { "
          "LLVMContextCreate(); }' > use.c;"
          "$CC -O2 \"$P/divide.c\" use.c $SUBJECT -lLLVM-22 -o app");
    expect_tuned();
}

// Its check of function types leaves no room for a gate at an entry.
TEST_F(Process, RunsUnderUndefinedBehaviorSanitizer) {
    build_file("divide.c", "-O2 -DWITH_LOOP_GATE -fsanitize=undefined -fno-sanitize-recover=all");
    expect_tuned();
}

// gdb goes on to its next command at each stop.
TEST_F(Process, IsRevertedAndTunedAgainUnderGdb) {
    build_file("coroutines.cpp", "-O2 -std=c++20");
    start("gdb -nx -batch -return-child-result -ex 'set breakpoint always-inserted on' -ex run -ex 'break "
          "*work' "
          "-ex 'shell haloctl --state state revert' -ex continue -ex delete -ex continue ./app");
    wait_for_winner();
    kill(pid(), SIGINT);
    wait_for("the breakpoint", [&] { return log().find("Breakpoint 1, ") != std::string::npos; });
    wait_for_rounds();
    EXPECT_FALSE(runs_new_code());
    control("resume");
    wait_for_winner();
    EXPECT_EQ(finish(), 0);
}

TEST_F(Process, ExitsInATrialAndItsPidIsReused) {
    build_file("habits.c");
    start("./app reuse-pid", "", "unshare --pid --kill-child --mount-proc haloctl");
    proc = fmt::format("/proc/{}/root/proc",
                       std::stoi(sh(fmt::format("cat /proc/{0}/task/{0}/children", runner()))));
    const pid_t reused = pid();
    for (int round = 0; round < 2; ++round) {
        wait_for_new_code();
        enter_phase(1);
        wait_for_rounds();
        EXPECT_EQ(pid(), reused);
        EXPECT_THAT(read(proc / std::to_string(reused) / "maps"), Not(HasSubstr("halo-arena")));
        enter_phase(0);
    }
    wait_for_winner();
    EXPECT_EQ(finish(), 0);
}

} // namespace
} // namespace halo
