#include "stage.h"

#include "base/error.hpp"
#include "tests/bench/build.h"

#include <algorithm>

namespace halo::bench {
namespace {

constexpr int extra_copies = 9;

/// Links more copies of SQLite, whose symbols are hidden, in front of the one that runs.
fs::path inflate(const Stage& stage, const fs::path& executable) {
    const fs::path objects = executable.parent_path();
    const fs::path log = stage.directory / "build.log";
    const fs::path hidden = stage.directory / "hidden.o";
    run({"objcopy", "--wildcard", "--keep-global-symbol=__halo_*", objects / "1-sqlite3.o", hidden}, log,
        60s);
    run(Command{stage.scenario.options.prefix / "bin/halo-cc"} + Command(extra_copies, hidden) +
            Command{objects / "0-sqlite.o", objects / "1-sqlite3.o", "-lm", "-o", stage.directory / "large"},
        log, 600s);
    return stage.directory / "large";
}

void measure(const Scenario& scenario, bool inflated) {
    const Program program = program_named(scenario.options, "sqlite");
    Stage stage(scenario, inflated ? "large" : "small");
    const fs::path built = build(program, Toolchain::Halo, scenario.options).executable;
    const fs::path executable = stage.install(inflated ? inflate(stage, built) : built, program.name);
    stage.allow("strategy = 'jit-once'\nmax_slowdown = '25%'");
    stage.start_daemon("--set budget.cpu=100%");
    const auto plain = stage.serve(program, Toolchain::Clang);
    Server tuned(program, Peer{"large", Toolchain::Halo}, executable, scenario.options);

    const Time started = Clock::now();
    std::uint64_t peak = 0;
    Status status;
    for (int lap = 0; !is_at_rest(status); ++lap) {
        if (Clock::now() > started + 5min)
            throw Error("SQLite was not tuned; see {}", stage.machine.log().string());
        if (lap % 8 == 0) {
            tuned.checked_lap(lap, plain->lap(lap).answer);
            status = stage.machine.status();
            peak = std::max(peak, status.memory);
        } else {
            tuned.lap(lap);
        }
    }
    const Machine::Usage usage = stage.machine.usage();
    row(fmt::format("SQLite in a file of {:.1f} MB, to its first winner", fs::file_size(executable) / 1e6),
        fmt::format("{:.2f}x for {:.1f} s of CPU; halod {:.0f} MB, {:.0f} MB with a worker",
                    status.sections.front().speedup, usage.cpu.count(), usage.resident / 1e6, peak / 1e6));
}

} // namespace

void large(const Scenario& scenario) {
    for (const bool inflated : {false, true})
        wait_for_machine(in_own_machine([&] { measure(scenario, inflated); }));
}

} // namespace halo::bench
