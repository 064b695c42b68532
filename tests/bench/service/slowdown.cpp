// Short requests go in turn to a program that is being tuned and to two plain builds, all on one CPU. The
// second plain build shows what the method makes of mere noise.

#include "stage.h"

#include "tests/bench/statistics.h"

#include <sched.h>

#include <array>
#include <numeric>
#include <random>

namespace halo::bench {
namespace {

constexpr Seconds slice = 500ms;
constexpr std::size_t slices_in_window = 20;

/// One server's requests, beside those of the reference.
class Record {
public:
    void add(std::size_t in_slice, double seconds, double reference, Seconds latency) {
        slices_.resize(in_slice + 1);
        slices_.back().emplace_back(seconds, reference);
        latencies_.push_back(1e3 * latency.count());
    }

    /// In the worst window, the CPU time beyond what the requests would have taken at the usual speed of
    /// their slice. Most requests run on the code that is in, so the median ratio is that code's. While a
    /// faster version takes over that does not hold, and a slice that is far faster than those before it has
    /// no excess.
    [[nodiscard]] double worst_excess() const {
        std::vector<double> actual;
        std::vector<double> usual;
        std::vector<double> medians;
        for (const auto& requests : slices_) {
            std::vector<double> ratios;
            double references = 0;
            actual.push_back(0);
            for (const auto& [seconds, reference] : requests) {
                ratios.push_back(seconds / reference);
                actual.back() += seconds;
                references += reference;
            }
            medians.push_back(ratios.empty() ? 0 : median(ratios));
            const double earlier = *std::max_element(
                medians.end() - std::min<std::ptrdiff_t>(std::ssize(medians), 3), medians.end());
            usual.push_back(actual.back() < 0.8 * earlier * references ? actual.back()
                                                                       : medians.back() * references);
        }
        double worst = -1;
        for (std::size_t start = 0; start + slices_in_window <= actual.size(); ++start)
            worst = std::max(worst, std::reduce(&actual[start], &actual[start] + slices_in_window) /
                                            std::reduce(&usual[start], &usual[start] + slices_in_window) -
                                        1);
        return 100 * worst;
    }

    /// Over the whole run, against the reference.
    [[nodiscard]] double speed() const {
        double own = 0;
        double references = 0;
        for (const auto& requests : slices_) {
            for (const auto& [seconds, reference] : requests) {
                own += seconds;
                references += reference;
            }
        }
        return references / own;
    }

    [[nodiscard]] double p99() const {
        std::vector<double> sorted = latencies_;
        std::ranges::sort(sorted);
        return sorted[sorted.size() * 99 / 100];
    }

private:
    std::vector<std::vector<std::pair<double, double>>> slices_;
    std::vector<double> latencies_;
};

void measure(const Scenario& scenario, const std::string& name, const std::string& repeats) {
    Program program = program_named(scenario.options, name);
    program.args.back() = repeats;
    Stage stage(scenario, "slowdown-" + name);
    stage.allow();
    stage.start_daemon();
    cpu_set_t one{};
    CPU_SET(sched_getcpu(), &one);
    sched_setaffinity(0, sizeof one, &one);
    const std::array servers{stage.serve(program, Toolchain::Halo), stage.serve(program, Toolchain::Clang),
                             stage.serve(program, Toolchain::Clang)};

    std::array<Record, 2> records;
    std::array order{0, 1, 2};
    std::mt19937 random(scenario.seed);
    const Time started = Clock::now();
    for (int request = 0; Clock::now() < started + Seconds(scenario.seconds_or(90)); ++request) {
        std::array<Lap, 3> laps;
        std::array<Seconds, 3> latencies{};
        std::ranges::shuffle(order, random);
        for (const int each : order) {
            const Time asked = Clock::now();
            laps[each] = servers[each]->lap(request);
            latencies[each] = Clock::now() - asked;
        }
        if (laps[0].answer != laps[2].answer)
            throw std::runtime_error(fmt::format("WRONG ANSWER from {} in lap {}", name, request));
        for (const int each : {0, 1})
            records[each].add(static_cast<std::size_t>((Clock::now() - started) / slice), laps[each].seconds,
                              laps[2].seconds, latencies[each]);
    }

    unsigned trials = 0;
    for (const SectionStatus& section : stage.machine.status().sections)
        trials += section.trials;
    row(fmt::format("{}, at {:.2f}x over {} trials", name, records[0].speed(), trials),
        fmt::format("worst 10 s {:+.1f}% (plain {:+.1f}%); p99 {:.2f} ms (plain {:.2f} ms)",
                    records[0].worst_excess(), records[1].worst_excess(), records[0].p99(),
                    records[1].p99()));
}

} // namespace

void slowdown(const Scenario& scenario) {
    // The last argument of each is how much work a lap holds.
    for (const auto& each : {std::pair{"lua", "3"}, {"cjson", "5"}, {"virtual", "30"}})
        wait_for_machine(in_own_machine([&] { measure(scenario, each.first, each.second); }));
}

} // namespace halo::bench
