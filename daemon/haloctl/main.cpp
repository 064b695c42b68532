#include "base/descriptor.hpp"
#include "base/error.hpp"
#include "base/log.hpp"
#include "base/passwords.hpp"
#include "bus/client.hpp"
#include "bus/names.hpp"
#include "bus/status_json.hpp"
#include "haloctl/doctor/check.hpp"
#include "haloctl/doctor/doctor.hpp"
#include "haloctl/html/report_page.hpp"
#include "haloctl/reach/ask.hpp"
#include "haloctl/reach/offline.hpp"
#include "haloctl/run/run.hpp"
#include "haloctl/run/spawn.hpp"
#include "haloctl/run/tune.hpp"
#include "haloctl/show/metrics.hpp"
#include "haloctl/show/story_view.hpp"
#include "haloctl/show/top.hpp"
#include "haloctl/show/view.hpp"
#include "haloctl/text/output.hpp"
#include "policy/config.hpp"

#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <algorithm>
#include <thread>

namespace halo {
namespace {

namespace fs = std::filesystem;

void command(const Arguments& arguments, const std::string& method,
             const std::optional<std::string>& argument = {}) {
    // Root is never asked, and a private bus has no polkit.
    const bool may_ask = arguments.may_ask_password && geteuid() != 0 && !arguments.state;
    if (may_ask && isatty(STDIN_FILENO))
        spawn_password_agent();
    ask(arguments, method, argument, may_ask);
}

void resume(const Arguments& arguments) try { command(arguments, "Resume"); } catch (const bus::NoDaemon&) {
    if (!resume_without_daemon(arguments))
        throw;
}

void forget(const Arguments& arguments, const std::string& exe) try {
    command(arguments, "Forget", exe);
} catch (const bus::NoDaemon&) {
    if (!forget_without_daemon(arguments, exe))
        throw;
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

void show_status(const Arguments& arguments) {
    const std::string json = ask(arguments, "Status");
    print(arguments.json ? json + '\n'
                         : status_text(bus::status_from_json(json), std::time(nullptr), wants_colour()));
}

void deliver(const Arguments& arguments, std::string_view text) {
    if (arguments.output.empty())
        return print(text);
    // Renaming would replace the like of /dev/null itself.
    if (struct stat old{}; lstat(arguments.output.c_str(), &old) == 0 && !S_ISREG(old.st_mode))
        throw Error("{} is not a regular file; leave out -o to write to standard output", arguments.output);
    replace_file(arguments.output, text);
}

void export_profile(const Arguments& arguments, const std::string& exe) try {
    std::string profile;
    while ((profile = ask(arguments, "Profile", exe)).empty())
        std::this_thread::sleep_for(200ms);
    deliver(arguments, profile);
    // In a fleet, a comment comes first and says what was pooled.
    if (profile.starts_with("# "))
        log::info("{}", profile.substr(2, profile.find('\n') - 2));
} catch (const bus::NoDaemon&) {
    const std::optional<std::string> stored = profile_without_daemon(arguments, exe);
    if (!stored)
        throw;
    deliver(arguments, *stored);
}

void show_metrics(const Arguments& arguments) {
    const Status status = ask_status(arguments);
    // A file is for an exporter, which shows it to anyone.
    const bool names = arguments.output.empty() || arguments.names;
    deliver(arguments, arguments.json ? metrics_json(status, names) : metrics_text(status, names));
}

void show_section(const Arguments& arguments) {
    const std::string json =
        ask(arguments, "Show", find_section(ask_status(arguments), arguments.operands.front()));
    print(arguments.json ? json + '\n' : story_text(bus::story_from_json(json), wants_colour()));
}

void rule(const Arguments& arguments, const std::string& method) {
    command(arguments, method + (arguments.fleet ? "InFleet" : ""),
            find_section(ask_status(arguments), arguments.operands.front()));
}

utsname this_system() {
    utsname system{};
    check(uname(&system), "name the system");
    return system;
}

void write_report(const Arguments& arguments) {
    const std::string json = ask(arguments, "Report");
    if (!arguments.json && arguments.output.empty() && isatty(STDOUT_FILENO))
        throw Error("the report is a web page; name its file with -o FILE.html");
    deliver(arguments,
            arguments.json ? json + '\n' : report_page(bus::report_from_json(json), this_system().nodename));
}

int check_files(const Arguments& arguments) {
    const std::vector<std::string>& operands = arguments.operands;
    std::vector<CheckedFile> files;
    for (const fs::path& file : operands.empty() ? config_files(system_config_directories)
                                                 : std::vector<fs::path>(operands.begin(), operands.end()))
        files.push_back(check_file(file));
    const auto is_right = [](const CheckedFile& file) { return file.error.empty(); };

    if (arguments.json)
        print(checked_json(files));
    else if (files.empty())
        print("No configuration in /etc/halo or /usr/lib/halo, so nothing is tuned; see halo-policy(5).\n");
    for (const CheckedFile& file : files) {
        if (!is_right(file))
            log::error("{}", file.error);
        else if (!arguments.json)
            print(checked_text(file));
    }
    return std::ranges::all_of(files, is_right) ? EXIT_SUCCESS : EXIT_FAILURE;
}

int doctor(const Arguments& arguments) {
    const utsname system = this_system();
    Machine machine{.config_directories = system_config_directories,
                    .architecture = system.machine,
                    .release = system.release,
                    .bus_socket = bus::system_socket(),
                    .is_private = arguments.state.has_value(),
                    .wants_service = arguments.service};
    try {
        machine.daemon = ask_status(arguments);
    } catch (const Error& error) {
        machine.daemon_error = error.what();
    }
    const Diagnoses findings = arguments.operands.empty()
                                   ? examine_machine(machine)
                                   : examine_program(exe_path(arguments.operands.front()), machine);
    print(arguments.json ? findings_json(findings) : findings_text(findings, wants_colour()));
    return lacks_something(findings) ? EXIT_FAILURE : EXIT_SUCCESS;
}

int perform(const Arguments& arguments) {
    const std::string& verb = arguments.verb;
    if (verb == "run")
        return run(arguments);
    if (verb == "tune")
        return tune(arguments);
    if (verb == "check")
        return check_files(arguments);
    if (verb == "doctor")
        return doctor(arguments);

    if (verb == "status")
        show_status(arguments);
    else if (verb == "top")
        top(arguments);
    else if (verb == "show")
        show_section(arguments);
    else if (verb == "report")
        write_report(arguments);
    else if (verb == "metrics")
        show_metrics(arguments);
    else if (verb == "export-profile")
        export_profile(arguments, exe_path(arguments.operands.front()));
    else if (verb == "pause")
        command(arguments, "Pause");
    else if (verb == "resume")
        resume(arguments);
    else if (verb == "revert")
        command(arguments, "Revert", revert_target(arguments.operands));
    else if (verb == "forget")
        forget(arguments, exe_path(arguments.operands.front()));
    else if (verb == "pin")
        rule(arguments, "Pin");
    else if (verb == "ban")
        rule(arguments, "Ban");
    else if (verb == "lift")
        rule(arguments, "Lift");
    else if (verb == "reload")
        command(arguments, "Reload");
    return EXIT_SUCCESS;
}

} // namespace
} // namespace halo

int main(int argc, char** argv) try {
    const auto arguments = halo::parse_arguments(halo::take_arguments(argc, argv));
    return arguments ? halo::perform(*arguments) : EXIT_SUCCESS;
} catch (const std::exception& error) {
    halo::log::error("{}", error.what());
    return EXIT_FAILURE;
}
