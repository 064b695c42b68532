// A process is tuned whatever its habits, and does not notice.

#include "tests/system/fixture.hpp"

#include <csignal>

namespace halo {
namespace {

using Process = SystemTest;
using testing::Contains;
using testing::Field;

TEST_F(Process, ManyThreadsOnSmallStacksAfterMainHasLeft) {
    build_file("habits.c");
    expect_tuned({0}, "./app threads");
}

TEST_F(Process, WorkInASignalHandler) {
    build_file("habits.c");
    expect_tuned({0}, "./app handler");
}

TEST_F(Process, ForksInATrialAndWithAWinner) {
    build_file("habits.c");
    start("./app fork");
    wait_for("the first new code", [&] { return runs_new_code(); });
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
    wait_for("the first new code", [&] { return runs_new_code(); });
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

} // namespace
} // namespace halo
