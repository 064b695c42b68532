// Measurements of the system's halod. Each prints rows of a Markdown table, and throws on a wrong answer.
#pragma once

#include "tests/bench/catalog.h"
#include "tests/bench/options.h"

#include <string>

namespace halo::bench {

struct Scenario {
    Options options;
    double seconds = 0; ///< 0 is the scenario's own default
    unsigned seed = 1;
    std::string daemon_options;
    std::vector<std::string> only; ///< names of programs
    fs::path results;              ///< of halo-bench

    [[nodiscard]] double seconds_or(double usual) const { return seconds > 0 ? seconds : usual; }
    /// Those of this catalog that `only` admits.
    [[nodiscard]] std::vector<Program> programs(const std::string& catalog = "programs.json") const;
};

/// A busy machine on which nothing is opted in.
void idle(const Scenario& scenario);
/// 500 short-lived processes a second.
void churn(const Scenario& scenario);
/// 100 attached processes, and then 1,000.
void crowd(const Scenario& scenario);
/// Ten programs on one budget, ranked and in turns.
void ranking(const Scenario& scenario);
/// What trials cost a program under the default policy.
void slowdown(const Scenario& scenario);
/// SQLite, alone and in a file ten times its size.
void large(const Scenario& scenario);

} // namespace halo::bench
