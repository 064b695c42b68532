#include "base/log.hpp"
#include "base/text.hpp"
#include "bus/client.hpp"
#include "bus/names.hpp"
#include "bus/status_json.hpp"
#include "haloctl/arguments.hpp"
#include "haloctl/run.hpp"
#include "haloctl/view.hpp"
#include "haloctl/workspace.hpp"
#include "policy/config.hpp"

#include <unistd.h>

namespace halo {
namespace {

namespace fs = std::filesystem;

std::string ask(const Arguments& arguments, const std::string& method,
                const std::optional<std::string>& argument = {}) {
    try {
        const auto socket = arguments.state ? Workspace::find_bus(*arguments.state) : bus::system_socket();
        if (!socket)
            throw bus::NoDaemon("halod is not running");
        return bus::call(*socket, method, argument);
    } catch (const bus::NoDaemon& error) {
        if (arguments.state)
            throw Error("{0} in {1}; start it with `sudo haloctl run --state {1} -- CMD`", error.what(),
                        arguments.state->string());
        throw Error("{}; start it with `sudo systemctl start halod`, or tune one command with "
                    "`sudo haloctl run -- CMD`",
                    error.what());
    }
}

/// The path as the kernel shows it for a running program.
std::string exe_path(const std::string& operand) {
    if (operand.empty())
        throw Error("the program's path is empty");
    return fs::weakly_canonical(fs::absolute(operand));
}

std::string revert_target(const std::vector<std::string>& operands) {
    if (operands.empty())
        return "";
    const std::string& target = operands.front();
    const bool is_pid = !target.empty() && target.find_first_not_of("0123456789") == target.npos;
    return is_pid ? target : exe_path(target);
}

bool wants_colour() {
    const char* const terminal = std::getenv("TERM");
    return isatty(STDOUT_FILENO) && !std::getenv("NO_COLOR") && terminal &&
           std::strcmp(terminal, "dumb") != 0;
}

void print(std::string_view text) {
    if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size() || std::fflush(stdout) != 0)
        throw Error("cannot write the output: {}", std::strerror(errno));
}

void show_status(const Arguments& arguments) {
    const std::string json = ask(arguments, "Status");
    print(arguments.json ? json + '\n' : status_text(bus::status_from_json(json), wants_colour()));
}

int check_files(const std::vector<std::string>& operands) {
    const std::vector<fs::path> files = operands.empty()
                                            ? config_files(system_config_directories)
                                            : std::vector<fs::path>(operands.begin(), operands.end());
    if (files.empty())
        print("No configuration in /etc/halo or /usr/lib/halo, so nothing is tuned; see halo-policy(5).\n");
    int status = EXIT_SUCCESS;
    for (const fs::path& file : files) {
        try {
            const Settings settings = read_settings(file, scope_of(file));
            print(printable(file.native()) + ": ok\n");
            for (const std::string& line : describe(settings, scope_of(file)))
                print("  " + printable(line) + '\n');
        } catch (const Error& error) {
            log::error("{}", error.what());
            status = EXIT_FAILURE;
        }
    }
    return status;
}

int perform(const Arguments& arguments) {
    const std::string& verb = arguments.verb;
    if (verb == "run")
        return run(arguments);
    if (verb == "check")
        return check_files(arguments.operands);

    if (verb == "status")
        show_status(arguments);
    else if (verb == "pause")
        ask(arguments, "Pause");
    else if (verb == "resume")
        ask(arguments, "Resume");
    else if (verb == "revert")
        ask(arguments, "Revert", revert_target(arguments.operands));
    else if (verb == "forget")
        ask(arguments, "Forget", exe_path(arguments.operands.front()));
    else if (verb == "reload")
        ask(arguments, "Reload");
    return EXIT_SUCCESS;
}

} // namespace
} // namespace halo

int main(int argc, char** argv) try {
    const auto arguments = halo::parse_arguments({argv + 1, argv + argc});
    return arguments ? halo::perform(*arguments) : EXIT_SUCCESS;
} catch (const std::exception& error) {
    halo::log::error("{}", error.what());
    return EXIT_FAILURE;
}
