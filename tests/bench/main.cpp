#include "plot.h"
#include "race.h"
#include "report.h"

#include <CLI/CLI.hpp>
#include <csignal>
#include <fmt/format.h>
#include <fstream>

namespace {

using namespace halo::bench;

struct Arguments {
    Options options;
    std::vector<std::string> only;
    std::vector<std::string> peers;
    fs::path json;
    fs::path plot;
    bool build_only = false;
    bool report_only = false;
};

void declare(CLI::App& app, Arguments& arguments) {
    Options& options = arguments.options;
    options.source = HALO_BENCH_SOURCE_DIR;
    app.add_option("--prefix", options.prefix, "Where Halo is installed");
    app.add_option("--baseline", options.baseline, "Another installation of Halo, to race as a peer")
        ->check(CLI::ExistingDirectory);
    app.add_option("--work", options.work, "Where sources, builds and logs are kept")->capture_default_str();
    app.add_option("--source", options.source, "The checkout's tests/bench")->capture_default_str();
    app.add_option("--only", arguments.only, "Programs to race (default: all)")->delimiter(',');
    app.add_option("--peers", arguments.peers, "Peers to race against o2 (default: all)")->delimiter(',');
    app.add_option("--warm", options.warm_seconds, "Most seconds that Halo gets to tune a program")
        ->check(CLI::Range(0, 86400))
        ->capture_default_str();
    app.add_option("--laps", options.laps, "Timed laps for each peer")
        ->check(CLI::Range(1, 100000))
        ->capture_default_str();
    auto* json = app.add_option("--json", arguments.json, "Results file; a run replaces its programs' rows");
    app.add_option("--plot", arguments.plot, "SVG file for speed against time");
    auto* report =
        app.add_flag("--report-only", arguments.report_only, "Report from the results file")->needs(json);
    app.add_flag("--build-only", arguments.build_only, "Fill the work directory and time nothing")
        ->excludes(report);
}

/// The named items in their own order, or all of them if none is named.
template <class Item>
std::vector<Item> choose(std::vector<Item> items, const std::vector<std::string>& names, const char* kind) {
    std::vector<std::string> known(items.size());
    std::ranges::transform(items, known.begin(), &Item::name);
    for (const auto& name : names)
        if (std::ranges::count(known, name) == 0)
            throw std::runtime_error(
                fmt::format("no {} \"{}\"; choose from {}", kind, name, fmt::join(known, ", ")));
    if (!names.empty())
        std::erase_if(items, [&](const Item& item) { return std::ranges::count(names, item.name) == 0; });
    return items;
}

std::vector<Peer> choose_peers(const Arguments& arguments) {
    auto names = arguments.peers;
    if (!names.empty())
        names.emplace_back("o2");
    auto peers = choose(all_peers(), names, "peer");
    std::erase_if(peers,
                  [&](const Peer& peer) { return peer.is_baseline && arguments.options.baseline.empty(); });
    const fs::path& prefix = arguments.options.prefix;
    if (std::ranges::count(peers, Toolchain::Halo, &Peer::toolchain) > 0 &&
        (prefix.empty() || !fs::exists(prefix / "bin/halo-cc")))
        throw std::runtime_error(
            "halo-cc is not under --prefix; name Halo's installation, or use --peers aot,gcc");
    return peers;
}

/// Merges each program's row into `results`, and says whether every peer of this run succeeded.
bool race_programs(const Arguments& arguments, Results& results) {
    Options options = arguments.options;
    const auto programs = choose(load_programs(options.source / "programs.json"), arguments.only, "program");
    const auto peers = choose_peers(arguments);
    options.work = fs::absolute(options.work);
    if (!options.prefix.empty())
        options.prefix = fs::weakly_canonical(options.prefix);
    if (!options.baseline.empty())
        options.baseline = fs::canonical(options.baseline);
    if (arguments.build_only)
        options.laps = 0;

    bool succeeded = true;
    for (const auto& program : programs) {
        const ProgramResult result = race(program, peers, options);
        fmt::print(stderr, "{}", progress_row(result));
        succeeded &= !result.failed();
        merge(results, result);
        if (!arguments.json.empty() && !arguments.build_only)
            save_results(results, arguments.json);
    }
    return succeeded;
}

bool benchmark(const Arguments& arguments) {
    Results results;
    if (arguments.report_only || fs::exists(arguments.json))
        results = load_results(arguments.json);
    const bool succeeded = arguments.report_only ? std::ranges::none_of(results, &ProgramResult::failed)
                                                 : race_programs(arguments, results);
    if (arguments.build_only)
        return succeeded;

    fmt::print("{}", markdown_report(results));
    if (!arguments.plot.empty() && !(std::ofstream(arguments.plot) << svg_plot(results) << std::flush))
        throw std::runtime_error("cannot write " + arguments.plot.string());
    return succeeded;
}

} // namespace

int main(int argc, char** argv) {
    CLI::App app("Races Halo against ahead-of-time builds, and checks that the answers match.", "halo-bench");
    Arguments arguments;
    declare(app, arguments);
    CLI11_PARSE(app, argc, argv);

    // A peer that dies must not take the run with it. Unlike SIG_IGN, a handler is not passed on to children.
    std::signal(SIGPIPE, [](int) {});
    try {
        return benchmark(arguments) ? 0 : 1;
    } catch (const std::exception& error) {
        fmt::print(stderr, "halo-bench: {}\n", error.what());
        return 2;
    }
}
