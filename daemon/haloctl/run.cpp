#include "haloctl/run.hpp"

#include "base/log.hpp"
#include "base/paths.hpp"
#include "bus/client.hpp"
#include "bus/names.hpp"
#include "bus/status_json.hpp"
#include "haloctl/helper.hpp"
#include "haloctl/spawn.hpp"
#include "haloctl/view.hpp"
#include "haloctl/workspace.hpp"
#include "policy/config.hpp"

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

namespace halo {
namespace {

/// Anyone may connect and call halod, which decides what they may do. Only root may be halod.
constexpr const char* bus_config = R"(<busconfig>
  <listen>{0}</listen>
  <auth>EXTERNAL</auth>
  <policy context="default">
    <allow user="*"/>
    <allow receive_sender="*"/>
    <allow send_destination="{1}" send_type="method_call"/>
    <allow send_destination="org.freedesktop.DBus" send_interface="org.freedesktop.DBus"/>
  </policy>
  <policy user="0">
    <allow own="{1}"/>
    <allow send_destination="*"/>
  </policy>
</busconfig>
)";

HelperCommand bus_command(const Workspace& workspace, const Arguments& arguments) {
    const std::filesystem::path config = workspace.runtime() / "bus.conf";
    Descriptor::open(config, O_WRONLY | O_CREAT)
        .write_all(fmt::format(bus_config, bus::address_of(workspace.bus_socket()), bus::service_name));
    // LD_PRELOAD cannot quote a space or a colon in the prefix.
    const std::filesystem::path preload = workspace.runtime() / "any-user.so";
    std::filesystem::create_symlink(installed_part("halo-any-user.so"), preload);
    // What it says of its clients matters only to someone who asks for it.
    return {.words = {"/usr/bin/dbus-daemon", "--nofork", "--nosyslog", "--config-file=" + config.string()},
            .is_quiet = !arguments.verbose,
            .preload = preload};
}

HelperCommand halod_command(const Workspace& workspace, const Arguments& arguments, uid_t owner) {
    std::vector<std::string> command{
        installed_part("halod"), fmt::format("--private={}", getpid()), fmt::format("--owner={}", owner),
        "--state=" + workspace.state().string(), "--bus-socket=" + workspace.bus_socket().string()};
    for (const std::string& text : arguments.overrides)
        command.push_back("--set=" + text);
    if (!arguments.stress.empty())
        command.push_back("--stress=" + arguments.stress);
    if (arguments.verbose)
        command.emplace_back("--verbose");
    return {.words = command};
}

/// Keeps haloctl's own files off a standard descriptor that is closed. The command finds it closed again.
void reserve_standard_descriptors() {
    for (int fd = 0; fd <= STDERR_FILENO; ++fd)
        if (fcntl(fd, F_GETFD) < 0)
            check(open("/dev/null", O_RDWR | O_CLOEXEC), "open /dev/null");
}

bool should_forward(const signalfd_siginfo& signal, pid_t command) {
    // A terminal signals the whole process group, except that a hang-up goes to the session's leader.
    if (signal.ssi_code == SI_KERNEL && signal.ssi_signo != SIGALRM)
        return getpgid(command) != getpgrp() || (signal.ssi_signo == SIGHUP && getsid(0) == getpid());
    // The command's own `kill 0` has reached it already, and haloctl's broken pipe is not its concern.
    const auto sender = static_cast<pid_t>(signal.ssi_pid);
    return sender != command && sender != getpid();
}

int supervise(pid_t command, Helper& dbus, Helper& halod, const Signals& signals) {
    while (true) {
        int status = 0;
        for (pid_t ended = 0; (ended = waitpid(-1, &status, WNOHANG)) > 0;) {
            if (ended == command)
                return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
            dbus.note_exit(ended, status);
            halod.note_exit(ended, status);
        }
        if (const auto signal = signals.next();
            signal.ssi_signo != SIGCHLD && should_forward(signal, command))
            kill(command, static_cast<int>(signal.ssi_signo));
    }
}

void summarize(const Workspace& workspace) {
    try {
        const Status status = bus::status_from_json(bus::call(workspace.bus_socket(), "Status", {}, 5s));
        for (const std::string& line : summary_lines(status))
            log::info("{}", line);
    } catch (const Error& error) {
        log::warning("no summary: {}", error.what());
    }
}

} // namespace

int run(const Arguments& arguments) try {
    private_config(arguments.overrides);
    if (geteuid() != 0)
        throw Error("run needs root, to sample with eBPF; use sudo, and the command still runs as you");
    const std::optional<Identity> user = sudo_caller();

    reserve_standard_descriptors();
    const Signals signals;
    // Processes that lose their parent stay descendants of haloctl, which is how halod knows them.
    check(prctl(PR_SET_CHILD_SUBREAPER, 1), "adopt orphans");

    const Workspace workspace(arguments.state);
    Helper dbus(bus_command(workspace, arguments), workspace.runtime(), signals);
    Helper halod(halod_command(workspace, arguments, user ? user->uid : 0), workspace.runtime(), signals);

    const Child command = spawn_command(arguments.operands, user, signals);
    const int status = supervise(command.pid, dbus, halod, signals);
    if (command.started && arguments.stress.empty() && dbus.is_running() && halod.is_running())
        summarize(workspace);
    return status;
} catch (const EarlyExit& early) {
    return early.status;
} catch (const std::exception& error) {
    log::error("{}", error.what());
    return exit_cannot_prepare;
}

} // namespace halo
