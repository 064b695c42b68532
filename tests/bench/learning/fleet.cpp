#include "host.h"
#include "scenarios.h"

#include "tests/bench/statistics.h"
#include "tests/fleet/postgres.hpp"

#include <fmt/format.h>

#include <deque>

namespace halo::bench {
namespace {

constexpr unsigned host_count = 8;

void join_late(const Scenario& scenario, const Program& program) {
    const Postgres server;
    const auto climb = [&](const std::string& name) {
        Host host(scenario, name, "", "--set fleet.url=" + server.url());
        host.serve(program);
        const Climb steps = host.climb(-1, 5min);
        return std::pair(steps, host.trials());
    };
    const auto [alone, own_trials] = climb("lone");
    const auto [after, late_trials] = climb("newcomer");
    row(program.name + ", a lone host",
        fmt::format("{:.2f}x in {} trials", alone.back().speedup, own_trials));
    row(program.name + ", a newcomer",
        fmt::format("{:.2f}x after 3 trials, and {:.2f}x in {}", speedup_after(after, 3),
                    after.back().speedup, late_trials));
}

void search_together(const Scenario& scenario, const Program& program) {
    const Postgres server;
    std::deque<Host> hosts;
    for (unsigned number = 0; number < host_count; ++number)
        hosts.emplace_back(scenario, fmt::format("host-{}", number), "", "--set fleet.url=" + server.url())
            .serve(program);
    // In turns, so that the hosts do not disturb each other's races.
    for (bool done = false; !done;) {
        done = true;
        for (Host& host : hosts)
            done &= host.is_done() || host.work();
    }
    std::vector<double> trials;
    std::vector<double> speedups;
    for (Host& host : hosts) {
        trials.push_back(host.trials());
        speedups.push_back(host.measure());
    }
    row(program.name + ", eight hosts",
        fmt::format("{:.2f}x, and {:.2f}x at least, in {} trials", median(speedups),
                    std::ranges::min(speedups), fmt::join(trials, ", ")));
}

} // namespace

void fleet(const Scenario& scenario) {
    for (const Program& program : scenario.programs())
        for (const auto part : {join_late, search_together})
            wait_for_machine(in_own_machine([&] { part(scenario, program); }));
}

} // namespace halo::bench
