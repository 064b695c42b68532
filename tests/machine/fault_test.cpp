// Halo's own parts fail under load. HALO_KILLS, HALO_SOAK_SECONDS and HALO_SEED make the long runs.

#include "tests/machine/fixture.hpp"

#include <sys/wait.h>

#include <algorithm>
#include <fstream>
#include <random>
#include <thread>

namespace halo {
namespace {

using testing::HasSubstr;
using testing::IsEmpty;

/// In bytes. Unlike resident memory, this does not grow when code runs for the first time.
std::uint64_t allocated_memory_of(pid_t pid) {
    std::ifstream status(fmt::format("/proc/{}/status", pid));
    std::uint64_t total = 0;
    for (std::string word; status >> word;)
        if (std::uint64_t size = 0;
            (word == "RssAnon:" || word == "RssShmem:" || word == "VmSwap:") && status >> size)
            total += size << 10;
    return total;
}

class Faults : public MachineTest {
protected:
    void SetUp() override {
        MachineTest::SetUp();
        if (!IsSkipped())
            allow();
    }

    void run_for(Seconds time) {
        const Time end = Clock::now() + time;
        wait_for("time to pass", [&] { return Clock::now() >= end; });
    }

    /// A trial changes versions every few milliseconds of work, which is a few thousand calls.
    void wait_for_one_version() {
        constexpr std::uint64_t calls = 20'000;
        wait_for("all calls to go to one version", [&] {
            const std::uintptr_t first = board->sites[0].code;
            for (const std::uint64_t end = board->asked + calls; board->asked < end && kill(pid(), 0) == 0;) {
                if (board->sites[0].code != first)
                    return false;
                std::this_thread::sleep_for(200us);
            }
            return true;
        });
    }

    void kill_daemon() {
        const unsigned finished = trials();
        const std::vector<pid_t> workers = machine->workers();
        machine->stop_daemon(SIGKILL);
        wait_for_one_version();
        // This process has inherited them.
        for (const pid_t worker : workers)
            waitpid(worker, nullptr, 0);
        machine->start_daemon();
        wait_for("the finished trials", [&] { return trials() >= finished; });
    }

    /// Returns whether there was one.
    bool kill_worker() {
        for (int look = 0; look < 100; ++look) {
            for (const pid_t worker : machine->workers())
                return kill(worker, SIGKILL) == 0;
            std::this_thread::sleep_for(2ms);
        }
        return false;
    }

    const unsigned seed = setting("HALO_SEED", 1);
    std::mt19937 random{seed};
};

TEST_F(Faults, RandomKillsHarmNoProgramAndLoseNoResult) {
    constexpr unsigned kills_for_each_process = 12;
    const unsigned wanted = setting("HALO_KILLS", 12);
    unsigned daemons = 0;
    unsigned workers = 0;
    unsigned buses = 0;
    unsigned in_new_code = 0;
    machine->start_daemon();
    for (unsigned round = 0; daemons + workers + buses < wanted; ++round) {
        launch("./app 0 100");
        // A fresh search keeps workers and trials going. Half of the rounds meet its very start.
        if (round % 3 == 2)
            control("forget app");
        if (round % 2 == 0)
            wait_for("new code", [&] { return runs_new_code(); });
        for (unsigned turn = 0; turn < kills_for_each_process; ++turn) {
            run_for(std::uniform_real_distribution(0.0, 0.5)(random) * 1s);
            in_new_code += runs_new_code();
            if (const unsigned victim = random() % 8; victim == 0) {
                machine->kill_bus();
                run_for(50ms);
                machine->start_bus();
                std::ignore = machine->status();
                ++buses;
            } else if (victim < 4 && kill_worker()) {
                ++workers;
            } else {
                kill_daemon();
                ++daemons;
            }
        }
        if (daemons + workers + buses >= wanted)
            wait_for_winner();
        ASSERT_EQ(finish(), 0);
    }
    EXPECT_THAT(status().quarantined, IsEmpty());
    EXPECT_EQ(count_in_log("damaged"), 0);
    fmt::print(
        "seed {}: killed halod {} times, a worker {} times and the bus {} times; {} met new code running\n",
        seed, daemons, workers, buses, in_new_code);
}

TEST_F(Faults, AFullDiskStopsNeitherTuningNorAQuarantine) {
    sh("mount -t tmpfs -o size=2M tmpfs state; ln -s $PWD/bus state/halo.bus");
    machine->start_daemon();
    launch("sh -c './app 1 500 & exec ./app 0 500'");
    sh("! cat /dev/zero > state/ballast");
    wait_for_winner({0, 1});
    EXPECT_EQ(count_in_log("cannot update"), 1);

    kill(pid(1), SIGABRT);
    wait_for_original();
    sh("rm state/ballast");
    wait_for("the quarantine to be written",
             [&] { return status_of("grep -q SIGABRT state/store.db") == 0; });
    machine->stop_daemon(SIGKILL);
    machine->start_daemon();
    EXPECT_THAT(wait_for_reason(), HasSubstr("quarantined"));
    EXPECT_EQ(finish(), 0);
    sh("umount -l state");
}

TEST_F(Faults, AStoreThatIsDamagedInUseCostsOnlyWhatWasStored) {
    machine->start_daemon();
    launch();
    wait_for("a trial", [&] { return trials() != 0; });
    for (int round = 0; round < 3; ++round) {
        sh(fmt::format("for file in state/store.db state/store.db-wal; do yes {} | "
                       "dd of=$file bs=512 seek={} count=64 conv=notrunc iflag=fullblock; done",
                       random(), round == 0 ? 0 : random() % 64));
        run_for(300ms);
        machine->stop_daemon(SIGKILL);
        machine->start_daemon();
    }
    wait_for_winner();
    EXPECT_THAT(log(), HasSubstr("the store is damaged"));
    EXPECT_EQ(finish(), 0);
}

TEST_F(Faults, SoakLeavesMemoryAndDescriptorsFlat) {
    constexpr unsigned periods = 6;
    const Seconds period = Seconds(setting("HALO_SOAK_SECONDS", 6)) / periods;
    machine->start_daemon();
    launch("sh -c 'while ! test -e done; do timeout 0.01 ./app 1; timeout 0.2 ./app 1 1000; done & "
           "exec ./app 0 2000'");
    wait_for_winner();
    control("resume");

    struct Held {
        std::uint64_t memory = ~0UL;
        unsigned descriptors = ~0U;
    };
    std::vector<Held> least;
    while (least.size() < periods) {
        // Processes and jobs come and go, so a leak shows in the least that halod holds.
        Held low;
        for (const Time end = Clock::now() + period; Clock::now() < end; run_for(period / 40)) {
            low = {std::min(low.memory, allocated_memory_of(machine->daemon())),
                   std::min(low.descriptors, machine->usage().descriptors)};
            // Each new workload is profiled and searched again, which fills the arena.
            if (random() % 4 == 0)
                board->phase = (board->phase + 1) % PHASES;
            control(random() % 2 ? "reload" : "status");
        }
        least.push_back(low);
        fmt::print(
            "{:.0f} s: {:.2f} MB, {} descriptors, {} trials, arena {}", least.size() * period.count(),
            low.memory / 1e6, low.descriptors, trials(),
            sh(fmt::format(
                "du -hL /proc/{0}/map_files/$(awk '/r-xs.*halo-arena/ {{print $1; exit}}' /proc/{0}/maps) "
                "| cut -f1",
                pid())));
    }
    constexpr unsigned descriptors_of_two_jobs = 4;
    EXPECT_LE(least.back().descriptors, least[1].descriptors + descriptors_of_two_jobs);
    ASSERT_GT(least[1].memory, 0);
    // halod keeps ten minutes of samples and the history of each search, so a longer run gets more room.
    EXPECT_LE(least.back().memory, least[1].memory + (period > 1s ? 2 << 20 : 512 << 10));
    sh("touch done");
    EXPECT_EQ(finish(), 0);
}

} // namespace
} // namespace halo
