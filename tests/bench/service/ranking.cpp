// Ten programs whose heat falls as 1/n, under two daemons side by side: one ranks, and one takes turns.

#include "stage.h"

#include "tests/bench/build.h"

#include <sys/mman.h>

#include <algorithm>
#include <numeric>
#include <random>
#include <thread>

namespace halo::bench {
namespace {

constexpr unsigned program_count = 10;
constexpr double total_cores = 0.65;
/// This often, the plain build runs a lap too, to check the answer and to follow the machine's speed.
constexpr int laps_for_each_check = 8;
constexpr Seconds budget_window = 3min;

struct Load {
    Program program;
    Seconds interval; ///< between laps, whatever their speed
};

struct Outcome {
    double saved = 0;
    double spent = 0;
    double worst_percent = 0; ///< of a core, over any budget_window
    std::array<double, program_count> saved_by_program{};
};

struct Pair {
    std::unique_ptr<Server> tuned;
    std::unique_ptr<Server> plain;
    Time due;
    int laps = 0;
    double tuned_seconds = 0;
    std::vector<double> plain_laps;

    void lap() {
        const Lap lap = tuned->lap(laps);
        tuned_seconds += lap.seconds;
        if (laps % laps_for_each_check == 0)
            plain_laps.push_back(plain->checked_lap(laps, lap.answer));
        ++laps;
    }

    [[nodiscard]] double saved() const {
        return laps * std::reduce(plain_laps.begin(), plain_laps.end()) / plain_laps.size() - tuned_seconds;
    }
};

std::vector<Load> draw_loads(const Scenario& scenario) {
    std::vector<Program> programs = load_programs(scenario.options.source / "programs.json");
    std::ranges::shuffle(programs, std::mt19937(scenario.seed));
    double harmonic = 0;
    for (unsigned place = 1; place <= program_count; ++place)
        harmonic += 1.0 / place;
    std::vector<Load> loads;
    for (unsigned place = 1; place <= program_count; ++place) {
        const Program& program = programs.at(place - 1);
        build(program, Toolchain::Halo, scenario.options);
        Server plain(program, all_peers().front(),
                     build(program, Toolchain::Clang, scenario.options).executable, scenario.options);
        const double lap = std::min({plain.lap(0).seconds, plain.lap(1).seconds, plain.lap(2).seconds});
        loads.push_back({program, Seconds(lap * harmonic * place / total_cores)});
    }
    return loads;
}

Outcome serve(const Scenario& scenario, const std::vector<Load>& loads, bool round_robin) {
    Stage stage(scenario, round_robin ? "round-robin" : "ranking");
    stage.allow();
    std::vector<Pair> pairs;
    pairs.reserve(loads.size());
    for (const Load& load : loads)
        pairs.push_back({stage.serve(load.program, Toolchain::Halo),
                         stage.serve(load.program, Toolchain::Clang), Clock::now()});

    std::vector<std::pair<Time, Seconds>> spent{{Clock::now(), 0s}};
    stage.start_daemon("", round_robin ? "halod-round-robin" : "halod");
    for (const Time end = Clock::now() + Seconds(scenario.seconds_or(300)); Clock::now() < end;) {
        const auto next = std::ranges::min_element(pairs, {}, &Pair::due);
        std::this_thread::sleep_until(next->due);
        next->lap();
        next->due += loads[next - pairs.begin()].interval;
        if (Clock::now() > spent.back().first + 1s)
            spent.emplace_back(Clock::now(), stage.machine.usage().cpu);
    }

    Outcome outcome{.spent = spent.back().second.count()};
    std::ranges::transform(pairs, outcome.saved_by_program.begin(), &Pair::saved);
    outcome.saved = std::reduce(outcome.saved_by_program.begin(), outcome.saved_by_program.end());
    for (const auto& [start, before] : spent)
        if (const auto end =
                std::ranges::lower_bound(spent, start + budget_window, {}, &std::pair<Time, Seconds>::first);
            end != spent.end())
            outcome.worst_percent =
                std::max(outcome.worst_percent, percent(end->second - before, end->first - start));
    return outcome;
}

} // namespace

void ranking(const Scenario& scenario) {
    const std::vector<Load> loads = draw_loads(scenario);
    auto* outcomes = static_cast<Outcome*>(
        mmap(nullptr, 2 * sizeof(Outcome), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0));
    const pid_t ranked = in_own_machine([&] { outcomes[0] = serve(scenario, loads, false); });
    const pid_t in_turns = in_own_machine([&] { outcomes[1] = serve(scenario, loads, true); });
    wait_for_machine(ranked);
    wait_for_machine(in_turns);

    const auto both = [](double first, double second) {
        return fmt::format("{:.1f} ranked, {:.1f} in turns", first, second);
    };
    for (unsigned place = 0; place < program_count; ++place)
        row("Seconds saved in " + loads[place].program.name,
            both(outcomes[0].saved_by_program[place], outcomes[1].saved_by_program[place]));
    row("Seconds saved in all ten", both(outcomes[0].saved, outcomes[1].saved));
    row("Seconds spent", both(outcomes[0].spent, outcomes[1].spent));
    row("Per cent of a core in the dearest 3 minutes",
        both(outcomes[0].worst_percent, outcomes[1].worst_percent));
}

} // namespace halo::bench
