// haloctl's verbs, the settings, the store, and the death of Halo's own processes.

#include "tests/system/fixture.hpp"

#include <csignal>
#include <fstream>

namespace halo {
namespace {

using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

class Control : public SystemTest {
protected:
    void SetUp() override {
        SystemTest::SetUp();
        if (!IsSkipped())
            build_file("divide.c");
    }
};

TEST_F(Control, PauseRevertResumeAndForget) {
    start();
    wait_for_winner();
    EXPECT_TRUE(status().paused);
    const unsigned paused_at = trials();

    for (const std::string& target : {std::to_string(pid()), std::string("app"), std::string()}) {
        control("revert " + target);
        wait_for_rounds();
        EXPECT_FALSE(runs_new_code());
        EXPECT_THAT(wait_for_reason(), HasSubstr("reverted"));
        EXPECT_GE(trials(), paused_at);
        control("resume");
        wait_for_winner();
    }

    control("forget app");
    wait_for_rounds();
    EXPECT_FALSE(runs_new_code());
    EXPECT_THAT(status().sections, IsEmpty());
    control("resume");
    wait_for_winner();
    EXPECT_EQ(finish(), 0);
}

TEST_F(Control, SecondRunStartsOnTheStoredWinner) {
    start();
    wait_for_winner();
    const unsigned first_trials = trials();
    EXPECT_EQ(finish(), 0);
    EXPECT_THAT(log(), testing::ContainsRegex("app: work: [0-9.]+x"));

    // With experiments paused before the program starts, only the store can supply new code.
    start("sh -c 'haloctl --state state pause; exec ./app'");
    wait_for("the stored winner", [&] { return is_compiled_for(FIRST_DIVISOR); });
    wait_for_rounds();
    EXPECT_EQ(trials(), first_trials);
    EXPECT_EQ(finish(), 0);
}

TEST_F(Control, ShortRunsAddUp) {
    start("sh -c 'while ! test -e done; do timeout 0.3 ./app; done; true'");
    wait_for("a winner", [&] { return work_section().speedup > 1; });
    control("pause");
    const pid_t earlier = pid();
    wait_for("a later run on the winner", [&] { return pid() != earlier && runs_new_code(); });
    sh("touch done");
    EXPECT_EQ(finish(), 0);
}

TEST_F(Control, DamagedStoreIsSetAside) {
    sh("mkdir state; yes damage | head -c 20000 | tee copy > state/store.db");
    expect_tuned();
    EXPECT_THAT(log(), HasSubstr("store.db"));
    sh("for file in state/store.db?*; do if cmp -s copy $file; then exit; fi; done; false");
}

TEST_F(Control, HalodIsKilledInATrial) {
    start();
    const pid_t halod = status().pid;
    // Before the first winner, new code is a trial's.
    wait_for("the first new code", [&] { return runs_new_code(); });
    kill(halod, SIGKILL);
    wait_for("the notice", [&] { return log().find("the command runs on") != std::string::npos; });
    for (const int phase : {1, 2, 0}) {
        board->phase = phase;
        wait_for_rounds();
    }
    EXPECT_EQ(finish(), 0);
}

class Workers : public Control {
protected:
    /// Starts the program, and sends a signal to the first worker that is seen running the compiler.
    void signal_a_worker(int signal) {
        start();
        const pid_t halod = status().pid;
        // A worker may live for less time than wait_for() sleeps.
        pid_t worker = 0;
        std::string facts;
        wait_for("a worker", [&] {
            for (int look = 0; look < 20000 && !facts.starts_with("Name:\thalo-worker"); ++look)
                if (std::ifstream(fmt::format("/proc/{0}/task/{0}/children", halod)) >> worker)
                    std::getline(std::ifstream(fmt::format("/proc/{}/status", worker)), facts, '\0');
            return facts.starts_with("Name:\thalo-worker");
        });
        EXPECT_THAT(facts, HasSubstr("Uid:\t65533\t65533\t65533\t65533"));
        kill(worker, signal);
    }
};

TEST_F(Workers, AKilledOneCostsOneJob) {
    signal_a_worker(SIGKILL);
    wait_for_winner();
    EXPECT_THAT(log(), Not(HasSubstr("declined")));
    EXPECT_EQ(finish(), 0);
}

TEST_F(Workers, AHungOneIsGivenUp) {
    signal_a_worker(SIGSTOP);
    wait_for_winner();
    EXPECT_EQ(finish(), 0);
}

TEST_F(Control, NoValueLeavesTheProcessWithoutSpecialize) {
    start("./app", "--set tune.specialize=false");
    bool ran = false;
    wait_for("trials", [&] {
        ran |= runs_new_code();
        EXPECT_FALSE(is_compiled_for(FIRST_DIVISOR));
        return ran && trials() >= 1;
    });
    EXPECT_EQ(finish(), 0);
    const std::uint32_t value = FIRST_DIVISOR;
    EXPECT_EQ(sh("cat state/store.db*").find(reinterpret_cast<const char*>(&value), 0, sizeof value),
              std::string::npos);
}

TEST_F(Control, JitOnceRacesOneVersion) {
    start("./app", "--set tune.strategy=jit-once");
    wait_for("the end of the search", [&] { return work_section().state == "tuned"; });
    EXPECT_LE(trials(), 2); // the race, and the audit of its winner
    wait_for_winner();
    EXPECT_EQ(finish(), 0);
}

} // namespace
} // namespace halo
