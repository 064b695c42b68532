#include "host.h"
#include "scenarios.h"

#include "base/descriptor.hpp"

#include <fstream>

namespace halo::bench {
namespace {

/// A change in the innermost loop of a program's one source file.
struct Edit {
    const char* program;
    std::string_view before;
    std::string_view after;
};

constexpr Edit edits[] = {
    {"syrk", "alpha * a[i][k] * a[j][k];", "alpha * a[i][k] * a[j][k] + beta;"},
    {"chain", "sum += p->a[i * p->nk + k] *", "sum -= p->a[i * p->nk + k] *"},
    {"floyd", "d[k * n + j];", "d[k * n + j] + 1;"},
    {"gemver", "x[i] += beta * a[j][i]", "x[i] += 2 * beta * a[j][i]"},
};

Program edited(const Scenario& scenario, Program program, const Edit& edit) {
    std::string text = read_file(scenario.options.source / "programs" / program.sources.front());
    text.replace(text.find(edit.before), edit.before.size(), edit.after);
    program.name += "-edited";
    program.sources = {scenario.options.work / (program.name + ".c")};
    std::ofstream(program.sources.front()) << text;
    return program;
}

} // namespace

void release(const Scenario& scenario) {
    wait_for_machine(in_own_machine([&] {
        for (const Edit& edit : edits) {
            const Program program = program_named(scenario.options, edit.program);
            Host host(scenario, "release-" + program.name);
            host.serve(program);
            const Milestone old = host.climb(-1, Seconds(scenario.seconds_or(90))).back();
            host.serve(edited(scenario, program, edit), program.name);
            const Climb climb = host.climb(3, 60s);
            row(program.name,
                fmt::format("{:.2f}x after {} trials; edited, {:.2f}x after 1 and {:.2f}x after 3",
                            old.speedup, old.trials, speedup_after(climb, 1), speedup_after(climb, 3)));
        }
    }));
}

} // namespace halo::bench
