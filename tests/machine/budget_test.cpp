// How the system's halod spends, and on whom.

#include "tests/machine/fixture.hpp"

#include <thread>

namespace halo {
namespace {

using testing::HasSubstr;
using testing::IsEmpty;
using testing::Optional;

using Spending = MachineTest;

// This holds on a machine of any speed: a faster one gets more done for the same CPU time.
TEST_F(Spending, StaysWithinTheBudgetThoughThereIsWork) {
    constexpr double budget = 0.1;
    constexpr Seconds saved_up_and_owed = 9s;
    machine->configure("halod.toml", "[budget]\ncpu = '10%'\n");
    allow("strategy = 'random'");
    launch("./app 0 200");
    const Time started = Clock::now();
    machine->start_daemon();
    wait_for("more work than was saved up for", [&] {
        const Seconds spent = machine->usage().cpu;
        EXPECT_LT(spent, budget * (Clock::now() - started + saved_up_and_owed));
        return spent > budget * 10s;
    });
    EXPECT_EQ(finish(), 0);
}

TEST_F(Spending, NothingIsCompiledWhileMemoryIsShort) {
    sh("echo 'MemAvailable: 1000 kB' > meminfo; mount --bind meminfo /proc/meminfo");
    allow();
    machine->start_daemon();
    launch();
    wait_for("a section", [&] { return !status().sections.empty() && status().backing_off; });
    EXPECT_THAT(status().backing_off, Optional(HasSubstr("short of memory")));
    for (int look = 0; look < 100; ++look) {
        EXPECT_THAT(machine->workers(), IsEmpty());
        std::this_thread::sleep_for(10ms);
    }
    EXPECT_EQ(trials(), 0);
    sh("umount -l /proc/meminfo");
    wait_for_winner();
    EXPECT_EQ(finish(), 0);
}

TEST_F(Spending, ProcessesThatAreHotOnlyTogetherShareOneSearch) {
    allow("strategy = 'jit-once'");
    machine->start_daemon();
    // Each works for less than a millisecond in 30.
    launch("sh -c 'for n in $(seq 40); do ./app $((n % 8)) 30000 & done; wait'");
    wait_for("a winner", [&] { return count_in_log("swapped in new code") != 0; });
    EXPECT_LE(count_in_log("app: profiled"), 2); // `work`, and the loop in main
    control("pause");
    for (unsigned site = 0; site < 8; ++site)
        wait_for("the winner in each group", [&] { return runs_new_code(site); });
    EXPECT_EQ(finish(), 0);
}

} // namespace
} // namespace halo
