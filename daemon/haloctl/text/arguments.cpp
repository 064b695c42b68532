#include "haloctl/text/arguments.hpp"

#include "base/error.hpp"

#include <CLI/CLI.hpp>

#include <algorithm>
#include <random>

namespace halo {

std::optional<Arguments> parse_arguments(const std::vector<std::string>& words) {
    Arguments arguments;
    CLI::App app("Shows and controls Halo, which makes running programs faster. See haloctl(1).", "haloctl");
    app.set_version_flag("--version", "haloctl " HALO_VERSION);
    app.require_subcommand(0, 1);

    const auto add_state = [&](CLI::App* command) {
        const auto set = [&](const std::string& directory) {
            if (directory.empty())
                throw Error("--state is empty; name a directory");
            arguments.state = std::filesystem::absolute(directory);
        };
        command->add_option_function<std::string>("--state", set, "The state directory of a private daemon")
            ->type_name("DIR");
        return command;
    };
    const auto add_json = [&](CLI::App* command) {
        command->add_flag_callback("--json", [&] { arguments.json = true; }, "Print JSON");
        return command;
    };
    const auto verb = [&](const char* name, const char* help) {
        return add_state(app.add_subcommand(name, help)->group("Verbs"));
    };
    const auto add_no_password = [&](CLI::App* command) {
        command->add_flag_callback(
            "--no-ask-password", [&] { arguments.may_ask_password = false; },
            "Never let polkit ask for a password");
        return command;
    };
    const auto control = [&](const char* name, const char* help) {
        return add_no_password(verb(name, help));
    };
    const auto add_target = [&](const std::string& target) { arguments.operands = {target}; };
    const auto launcher = [&](const char* name, const char* help) {
        CLI::App* const command = verb(name, help)->prefix_command();
        command->add_option("--set", arguments.overrides, "Override a key of halo-policy(5) or halod.toml(5)")
            ->type_name("TABLE.KEY=VALUE")
            ->allow_extra_args(false);
        command->add_flag_callback("-v,--verbose", [&] { arguments.verbose = true; }, "Log every decision");
        return command;
    };
    const auto add_output = [&](CLI::App* command) {
        command->add_option("-o,--output", arguments.output, "Replace this file, instead of printing")
            ->type_name("FILE");
    };
    // Unlike CLI::Range, this refuses "nan".
    const auto add_number = [](CLI::App* command, const char* name, auto& number, double least,
                               const char* help) {
        constexpr double most = 1e6;
        command->add_option(name, number, help)->capture_default_str()->check([=](const std::string& text) {
            const double value = std::strtod(text.c_str(), nullptr);
            return value >= least && value <= most
                       ? std::string()
                       : fmt::format("{} is not a number from {} to {}", text, least, most);
        });
    };

    add_no_password(add_json(add_state(&app)));
    add_json(verb("status", "Show the budget, hot processes and speed-ups (the default)"));
    CLI::App* const top = add_json(verb("top", "Show the same live, with the running trials"));
    add_number(top, "-d,--delay", arguments.delay, 0.2, "Seconds between updates");
    add_number(top, "-n,--iterations", arguments.iterations, 0, "End after this many updates; 0 for never");
    add_json(verb("show", "Show a section's code and trials, and why its winner is faster"))
        ->add_option_function<std::string>("SECTION", add_target, "Its root, or the start of its ID")
        ->required();
    add_output(add_json(verb("report", "Write a web page with a flame graph, speed-ups and the ledger")));
    CLI::App* const metrics = add_json(verb("metrics", "Print metrics for Prometheus"));
    add_output(metrics);
    metrics->add_flag("--names", arguments.names, "Name programs and functions in the file too");
    CLI::App* const exporter =
        verb("export-profile", "Write a program's live profile for clang's -fprofile-sample-use");
    exporter->add_option_function<std::string>("EXE", add_target, "The program's path")->required();
    add_output(exporter);
    CLI::App* const run =
        launcher("run", "Run `-- CMD...` under a private daemon, and tune all its processes");
    run->add_flag(fmt::format("--stress{{{}}}", std::random_device()()), arguments.stress,
                  "Test Halo with random configurations; --stress=SEED repeats a run");
    CLI::App* const tune = add_json(launcher("tune", "Rerun `-- CMD...` until its sections have converged"));
    add_number(tune, "--max-runs", arguments.most_runs, 1, "Stop after this many runs");
    add_number(tune, "--max-time", arguments.most_seconds, 1, "Stop after this many seconds");
    control("pause", "Stop experiments; the winners stay in");
    control("resume", "Start experiments again");
    control("revert", "Go back to the original code, until `resume`")
        ->add_option_function<std::string>("TARGET", add_target, "A PID or a program; by default, all");
    control("forget", "Drop what is stored about a program")
        ->add_option_function<std::string>("EXE", add_target, "The program's path")
        ->required();
    for (const auto& [name, help] : {std::pair("pin", "Keep a section's winner, and try no other"),
                                     {"ban", "Take a section's winner out, and never use it again"},
                                     {"lift", "End a section's pin and bans"}}) {
        CLI::App* const command = control(name, help);
        command->add_option_function<std::string>("SECTION", add_target, "Its root, or the start of its ID")
            ->required();
        command->add_flag("--fleet", arguments.fleet, "On all hosts of the fleet");
    }
    control("reload", "Reread the configuration");
    add_json(verb("check", "Validate configuration files, with no daemon"))
        ->add_option("FILE", arguments.operands, "By default, all that halod would read");
    CLI::App* const doctor =
        add_json(verb("doctor", "Say what this machine, or a program, lacks for tuning"));
    doctor->add_option_function<std::string>("EXE", add_target, "The program's path");
    doctor->add_flag("--service", arguments.service, "Also fail for what only the system's halod needs");

    // CLI11 never sees what follows "--": it would split an argument such as "[a,b]".
    const auto dashes = std::ranges::find(words, "--");
    try {
        app.parse(std::vector<std::string>(std::make_reverse_iterator(dashes), words.rend()));
    } catch (const CLI::Success& request) {
        app.exit(request);
        return std::nullopt;
    } catch (const CLI::ParseError& error) {
        throw Error("{}; see haloctl --help", error.what());
    }
    if (!app.get_subcommands().empty())
        arguments.verb = app.get_subcommands().front()->get_name();

    if (arguments.json && !app.get_subcommands().empty() &&
        !app.get_subcommands().front()->get_option_no_throw("--json"))
        throw Error("`haloctl {}` reports nothing, so it takes no --json", arguments.verb);

    if (!*run && !*tune) {
        if (dashes != words.end())
            throw Error("only `run` and `tune` take a command after --; see haloctl --help");
        return arguments;
    }
    std::vector<std::string>& command = arguments.operands;
    command = app.get_subcommands().front()->remaining();
    if (!command.empty() && command.front().starts_with('-'))
        throw Error("unknown option {}; see haloctl {} --help", command.front(), arguments.verb);
    if (dashes != words.end())
        command.insert(command.end(), command.empty() ? dashes + 1 : dashes, words.end());
    if (command.empty())
        throw Error("no command to run; use haloctl {} -- CMD...", arguments.verb);
    return arguments;
}

} // namespace halo
