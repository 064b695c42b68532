#include "host.h"
#include "scenarios.h"

#include "tests/bench/results.h"
#include "tests/bench/statistics.h"

#include <fmt/format.h>

namespace halo::bench {
namespace {

constexpr const char* all_strategies[] = {"adaptive", "similar", "voting",     "counters",
                                          "random",   "genetic", "elimination"};
constexpr unsigned compared_trials[] = {1, 3, 5, 10};

Climb climb_of(const Scenario& scenario, const Program& program, const std::string& strategy,
               unsigned most_trials) {
    Host host(scenario, program.name + "-" + strategy, fmt::format("strategy = '{}'", strategy));
    host.serve(program);
    return host.climb(most_trials, Seconds(scenario.seconds_or(90)));
}

} // namespace

void strategies(const Scenario& scenario) {
    wait_for_machine(in_own_machine([&] {
        std::map<std::string, std::vector<Climb>> climbs;
        for (const Program& program : scenario.programs()) {
            std::vector<double> reached;
            for (const char* strategy : all_strategies) {
                climbs[strategy].push_back(climb_of(scenario, program, strategy, 10));
                reached.push_back(speedup_after(climbs[strategy].back(), 10));
            }
            row(program.name, fmt::format("{:.2f}", fmt::join(reached, " | ")));
        }
        for (const char* strategy : all_strategies) {
            std::vector<double> means;
            for (const unsigned trials : compared_trials) {
                std::vector<double> speedups;
                for (const Climb& climb : climbs[strategy])
                    speedups.push_back(speedup_after(climb, trials));
                means.push_back(geometric_mean(speedups));
            }
            row(fmt::format("{}, after {} trials", strategy, fmt::join(compared_trials, ", ")),
                fmt::format("{:.2f}", fmt::join(means, " | ")));
        }
    }));
}

void trials(const Scenario& scenario) {
    wait_for_machine(in_own_machine([&] {
        const Results known = scenario.results.empty() ? Results() : load_results(scenario.results);
        std::vector<double> needed;
        std::vector<double> firsts;
        std::vector<double> bests;
        for (const Program& program : scenario.programs()) {
            const Climb climb = climb_of(scenario, program, "adaptive", known.empty() ? -1 : 10);
            double best = std::ranges::max(climb, {}, &Milestone::speedup).speedup;
            if (const auto row = std::ranges::find(known, program.name, &ProgramResult::name);
                row != known.end())
                for (const char* peer : {"halo", "jit-once"})
                    best = std::max(best, row->speedup(peer).value_or(0));
            needed.push_back(trials_to_reach(climb, 0.95 * best));
            firsts.push_back(speedup_after(climb, 1));
            bests.push_back(best);
            std::vector<std::string> steps;
            for (const auto& [trials, speedup] : climb)
                steps.push_back(fmt::format("{}: {:.2f}", trials, speedup));
            row(program.name,
                fmt::format("{} to reach 95% of {:.2f} | {}", needed.back(), best, fmt::join(steps, ", ")));
        }
        row("Median trials to 95% of the best speed", fmt::format("{}", median(needed)));
        row("Speed-up after the first trial, and at best",
            fmt::format("{:.2f} | {:.2f}", geometric_mean(firsts), geometric_mean(bests)));
    }));
}

} // namespace halo::bench
