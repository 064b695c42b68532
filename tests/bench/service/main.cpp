#include "tests/bench/learning/scenarios.h"

#include <CLI/CLI.hpp>
#include <fmt/core.h>

int main(int argc, char** argv) try {
    using namespace halo::bench;
    const std::map<std::string, void (*)(const Scenario&)> known{
        {"idle", idle},       {"churn", churn},       {"crowd", crowd},
        {"ranking", ranking}, {"slowdown", slowdown}, {"large", large},
        {"train", train},     {"replay", replay},     {"strategies", strategies},
        {"trials", trials},   {"release", release},   {"fleet", fleet},
        {"lookup", lookup}};
    Scenario scenario{.options = {.source = HALO_BENCH_SOURCE_DIR, .prefix = "build"}};
    Options& options = scenario.options;
    std::vector<std::string> names{"idle", "churn", "crowd", "ranking", "slowdown", "large"};

    CLI::App app("Measures the system's halod, in a PID namespace and on a bus of its own.",
                 "halo-service-bench");
    app.add_option("SCENARIO", names, "By default, those of the system service")->check(CLI::IsMember(known));
    app.add_option("--prefix", options.prefix, "Where Halo is installed")->capture_default_str();
    app.add_option("--work", options.work, "Where sources, builds and logs are kept")->capture_default_str();
    app.add_option("--seconds", scenario.seconds, "How long to measure")->check(CLI::PositiveNumber);
    app.add_option("--only", scenario.only, "Programs, for train, strategies, trials and fleet")
        ->delimiter(',');
    app.add_option("--results", scenario.results, "halo-bench's --json, for trials: the speeds to reach")
        ->check(CLI::ExistingFile);
    app.add_option("--seed", scenario.seed, "Draws the ten programs")->capture_default_str();
    app.add_option("--daemon", scenario.daemon_options,
                   "More options for halod, such as `--set budget.cpu=2%`");
    CLI11_PARSE(app, argc, argv);

    options.prefix = fs::canonical(options.prefix);
    options.work = fs::absolute(options.work);
    for (const std::string& name : names)
        known.at(name)(scenario);
    return EXIT_SUCCESS;
} catch (const std::exception& error) {
    fmt::print(stderr, "halo-service-bench: {}\n", error.what());
    return EXIT_FAILURE;
}
