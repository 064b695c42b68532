#include "generated.h"
#include "scenarios.h"

#include "base/descriptor.hpp"
#include "base/error.hpp"
#include "model/configuration_text.hpp"
#include "model/job.hpp"
#include "search/learn/voting.hpp"
#include "store/database.hpp"
#include "store/encoding.hpp"
#include "tests/bench/service/stage.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <fstream>

namespace halo::bench {
namespace {

/// Likely winners come early, since a race against a clearly faster champion is short.
std::vector<std::string> candidates() {
    std::vector<std::string> texts;
    for (const char* loops : {"lockstep=4",
                              "lockstep=2 jam=4",
                              "lockstep=8",
                              "lockstep=4 jam=2",
                              "lockstep=4 jam=4",
                              "lockstep=1 jam=8",
                              "lockstep=2",
                              "lockstep=1",
                              "lockstep=4 constants=1",
                              "lockstep=2 jam=4 constants=1",
                              "lockstep=4 lockstep.level=1",
                              "lockstep=2 lockstep.level=2",
                              "lockstep=2 jam=4 jam.skip=1",
                              "jam=4",
                              "jam=8",
                              "jam=4 jam.skip=1",
                              "jam=2 constants=1",
                              "constants=1",
                              "ordered_reductions=1",
                              "interchange=1 interchange_threshold=-10",
                              "unroll_budget=3000 wide_vectors=1",
                              "loop0.unroll=4",
                              ""})
        texts.push_back(std::string("hoist=1 ") + loops);
    texts.insert(texts.end(), {"defaults", "native=0", "native=2 layout=1", "native=0 inline=1000 layout=1",
                               "inline=3000 inline_hot=12000 tail_duplication=16", "profile=0",
                               "jump_threading=60 switch_threading=1"});
    // Ruvinskiy's space, in Polly's terms: tiles, vectors and unrolling.
    for (const char* tiles : {"", "polly.tiling=0", "polly.tile=128"})
        for (const char* inside : {"", "polly.stripmine=8", "polly.register_tile=2"})
            texts.push_back(fmt::format("hoist=1 polly=1 {} {}", tiles, inside));
    // Where one way of transforming a nest does not apply, another may.
    for (const char* others :
         {"interchange=1 ordered_reductions=1 wide_vectors=1", "polly=1", "polly=1 polly.tiling=0",
          "polly=1 interchange=1 ordered_reductions=1 wide_vectors=1 unroll_and_jam=1"})
        texts.push_back(std::string("hoist=1 lockstep=4 jam=4 ") + others);
    texts.insert(texts.end(), {"hoist=1 polly=1 constants=1", "hoist=1 polly=1 polly.fuse=1"});
    return texts;
}

/// Has halod race every candidate.
void sweep(const Scenario& scenario, const Program& program) {
    Stage stage(scenario, "train-" + program.name);
    stage.allow(fmt::format(
        "strategy = 'jit-once'\nmax_slowdown = '100%'\nexclude = ['main', 'lap_*']\nfirst = ['{}']",
        fmt::join(candidates(), "', '")));
    stage.start_daemon("-v --set budget.cpu=400%");
    const auto plain = stage.serve(program, Toolchain::Clang);
    const auto tuned = stage.serve(program, Toolchain::Halo);
    const Time deadline = Clock::now() + 5min;
    // main() may be chosen first, and is then declined.
    const auto is_done = [](const Status& status) {
        return is_at_rest(status) && std::ranges::any_of(status.sections, &SectionStatus::trials);
    };
    for (int lap = 0; lap % 16 != 0 || !is_done(stage.machine.status()); ++lap) {
        if (Clock::now() > deadline)
            throw Error("{} did not come to rest; see {}", program.name, stage.machine.log().string());
        const std::string answer = tuned->lap(lap).answer;
        if (lap % 16 == 0)
            plain->checked_lap(lap, answer);
    }
    stage.machine.stop_daemon();
    fs::rename(stage.directory / "state", scenario.options.work / "training" / program.name);
}

/// From the section with the most trials.
Prior::Program results_of(const fs::path& state, const std::vector<Configuration>& configurations) {
    History history;
    SectionFacts facts;
    for (const Database::Row& row :
         Database(state / "store.db").query("SELECT history, profile FROM sections")) {
        if (History each = decode_history(row[0]); each.trials > history.trials) {
            history = std::move(each);
            facts = decode<SectionFacts>(row[1]);
        }
    }
    const auto rounded = [](double value) { return std::round(100 * value) / 100; };
    const KnobSpace space = knob_space(facts.shape, {});
    Prior::Program program{.name = state.filename(),
                           .traits = facts.traits,
                           .has_nests = !canonical({{"polly", 1}}, space).empty()};
    for (auto& [name, value] : program.traits.features)
        value = rounded(value);
    for (const Configuration& configuration : configurations) {
        const std::optional<double> speedup = speedup_of(canonical(configuration, space), history.generation);
        if (!speedup)
            throw Error("{} lacks a result for {}; delete it", state.string(), describe(configuration));
        program.speedups.push_back(rounded(*speedup));
    }
    return program;
}

std::string cpu_name() {
    std::ifstream info("/proc/cpuinfo");
    std::string line;
    while (std::getline(info, line) && !line.starts_with("model name")) {
    }
    return line.substr(line.find(':') + 2);
}

} // namespace

void train(const Scenario& scenario) {
    const fs::path results = scenario.options.work / "training";
    fs::create_directories(results);
    Prior prior{.cpu = cpu_name()};
    for (const std::string& text : candidates())
        prior.configurations.push_back(parse_configuration(text));
    std::vector<Program> programs = load_programs(scenario.options.source / "training.json");
    std::ranges::copy(generated_programs(scenario.options.work / "generated"), std::back_inserter(programs));
    for (const Program& program : programs) {
        if (!scenario.only.empty() && std::ranges::count(scenario.only, program.name) == 0)
            continue;
        if (!fs::exists(results / program.name))
            wait_for_machine(in_own_machine([&] { sweep(scenario, program); }));
        const std::vector<double>& speedups =
            prior.programs.emplace_back(results_of(results / program.name, prior.configurations)).speedups;
        prior.programs.back().family = program.group;
        const auto best = std::ranges::max_element(speedups);
        row(program.name,
            fmt::format("{:.2f}x with {}", *best, describe(prior.configurations[best - speedups.begin()])));
    }
    if (scenario.only.empty()) {
        prior.voters = select_voters(prior);
        std::ofstream(scenario.options.source / "../../daemon/search/learn/prior.json") << prior.text();
    }
}

} // namespace halo::bench
