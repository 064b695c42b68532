#include "haloctl/arguments.hpp"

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

    add_no_password(add_json(add_state(&app)));
    add_json(verb("status", "Show the budget, hot processes and speed-ups (the default)"));
    CLI::App* const run = verb("run", "Run `-- CMD...` under a private daemon, and tune all its processes");
    run->prefix_command();
    run->add_option("--set", arguments.overrides, "Override a key of halo-policy(5) or halod.toml(5)")
        ->type_name("TABLE.KEY=VALUE")
        ->allow_extra_args(false);
    run->add_flag(fmt::format("--stress{{{}}}", std::random_device()()), arguments.stress,
                  "Test Halo with random configurations; --stress=SEED repeats a run");
    run->add_flag("-v,--verbose", arguments.verbose, "Log every decision");
    control("pause", "Stop experiments; the winners stay in");
    control("resume", "Start experiments again");
    control("revert", "Go back to the original code, until `resume`")
        ->add_option_function<std::string>("TARGET", add_target, "A PID or a program; by default, all");
    control("forget", "Drop what is stored about a program")
        ->add_option_function<std::string>("EXE", add_target, "The program's path")
        ->required();
    control("reload", "Reread the configuration");
    add_json(verb("check", "Validate configuration files, with no daemon"))
        ->add_option("FILE", arguments.operands, "By default, all that halod would read");
    add_json(verb("doctor", "Say what this machine, or a program, lacks for tuning"))
        ->add_option_function<std::string>("EXE", add_target, "The program's path");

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

    if (!*run) {
        if (dashes != words.end())
            throw Error("only `haloctl run` takes a command after --; see haloctl --help");
        return arguments;
    }
    std::vector<std::string>& command = arguments.operands;
    command = run->remaining();
    if (!command.empty() && command.front().starts_with('-'))
        throw Error("unknown option {}; see haloctl run --help", command.front());
    if (dashes != words.end())
        command.insert(command.end(), command.empty() ? dashes + 1 : dashes, words.end());
    if (command.empty())
        throw Error("no command to run; use haloctl run -- CMD...");
    return arguments;
}

} // namespace halo
