// halo-self-race: races a function against itself through the real harness and the real test, while other
// threads load the machine in bursts, and counts how often it is declared the winner. It needs root.

#include "race/absences.hpp"
#include "race/judge.hpp"
#include "shim/abi/arena.hpp"
#include "target/ring.hpp"

#include <CLI/CLI.hpp>
#include <fmt/core.h>
#include <unistd.h>

#include <random>
#include <thread>

using namespace halo;
using namespace std::chrono_literals;

// The harness's side of the arena, which here is in the same process.
extern "C" {
abi::ArenaHeader halo_arena;
abi::Orders halo_orders;
abi::Ring halo_ring;
abi::Scratch halo_scratch;
abi::Mailbox halo_mailbox;

struct Call {
    std::uint64_t target;
    abi::Lane* lane;
};
Call halo_begin();
void halo_end(abi::Lane* lane);
}

namespace {

/// Walks `steps` cache lines of a table that is larger than the caches.
void work(std::vector<std::uint64_t>& table, std::uint64_t steps) {
    for (std::uint64_t at = table[0]; steps-- > 0; table[0] = at)
        at = at * 6364136223846793005 + table[(at >> 33) % table.size()] + 1;
}

void make_noise(const std::stop_token& stop, unsigned seed) {
    std::mt19937 random(seed);
    std::vector<std::uint64_t> table(std::size_t{8} << 20);
    while (!stop.stop_requested()) {
        work(table, random() % 1'000'000);
        std::this_thread::sleep_for(1ms * (random() % 60));
    }
}

double measure_ticks_per_second() {
    const auto start = std::chrono::steady_clock::now();
    const std::uint64_t first = halo::ticks();
    std::this_thread::sleep_for(100ms);
    return static_cast<double>(halo::ticks() - first) /
           std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

} // namespace

int main(int argc, char** argv) {
    unsigned trials = 100;
    CLI::App options("Counts the wins of a version over itself on a noisy machine");
    options.add_option("--trials", trials)->check(CLI::PositiveNumber);
    CLI11_PARSE(options, argc, argv);

    const double ticks_per_second = measure_ticks_per_second();
    Absences absences;
    const auto watch = absences.watch(getpid(), reinterpret_cast<std::uint64_t>(halo_scratch.lanes));
    const auto seconds = [&](const abi::Pair& pair, unsigned arm) {
        const double slow = static_cast<double>(pair.slow_ticks[arm]) / ticks_per_second;
        return static_cast<double>(pair.ticks[arm]) / ticks_per_second -
               std::min(watch->take(pair.number + arm).count(), slow);
    };
    halo_scratch.attached = 1;
    halo_orders.block_calls = 16;
    RingReader ring(halo_ring);
    std::vector<std::jthread> noise;
    while (noise.size() < std::thread::hardware_concurrency())
        noise.emplace_back(make_noise, noise.size());

    std::vector<std::uint64_t> table(std::size_t{1} << 20);
    std::mt19937 random(1);
    std::lognormal_distribution<double> steps(9, 0.7);
    unsigned wins = 0;
    for (unsigned epoch = 1; epoch <= trials; ++epoch) {
        halo_orders.epoch = epoch;
        Judge judge;
        while (!judge.verdict()) {
            halo_ring.credits[0] = 1;
            const Call call = halo_begin();
            work(table, static_cast<std::uint64_t>(steps(random)));
            halo_end(call.lane);
            for (const abi::Pair& pair : ring.drain())
                judge.add(seconds(pair, 0), seconds(pair, 1));
        }
        wins += judge.verdict()->outcome == Outcome::Won ? 1 : 0;
        // A tie takes seconds, so the count so far is worth seeing.
        fmt::print("A version beat itself in {} of {} trials.\n", wins, epoch);
        std::fflush(stdout);
    }
}
