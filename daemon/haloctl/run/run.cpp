#include "haloctl/run/run.hpp"

#include "base/log.hpp"
#include "bus/client.hpp"
#include "bus/status_json.hpp"
#include "haloctl/run/private_daemon.hpp"
#include "haloctl/show/view.hpp"
#include "policy/config.hpp"

#include <sys/wait.h>
#include <unistd.h>

namespace halo {
namespace {

bool should_forward(const signalfd_siginfo& signal, pid_t command) {
    // A terminal signals the whole process group, except that a hang-up goes to the session's leader.
    if (signal.ssi_code == SI_KERNEL && signal.ssi_signo != SIGALRM)
        return getpgid(command) != getpgrp() || (signal.ssi_signo == SIGHUP && getsid(0) == getpid());
    // The command's own `kill 0` has reached it already, and haloctl's broken pipe is not its concern.
    const auto sender = static_cast<pid_t>(signal.ssi_pid);
    return sender != command && sender != getpid();
}

int supervise(pid_t command, auto& daemon, const Signals& signals) {
    while (true) {
        int status = 0;
        for (pid_t ended = 0; (ended = waitpid(-1, &status, WNOHANG)) > 0;) {
            if (ended == command)
                return shell_status(status);
            if (const auto death = daemon.note_exit(ended, status))
                log::warning("{}; the command runs on", *death);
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

    become_ancestor();
    const Signals signals;
    if (!arguments.stress.empty()) {
        StressTester tester(arguments, signals);
        return supervise(spawn_command(arguments.operands, user, signals).pid, tester, signals);
    }
    PrivateDaemon daemon(arguments, user ? user->uid : 0, signals);

    const Child command = spawn_command(arguments.operands, user, signals);
    const int status = supervise(command.pid, daemon, signals);
    if (command.started && daemon.dbus.is_running() && daemon.halod.is_running())
        summarize(daemon.workspace);
    return status;
} catch (const EarlyExit& early) {
    return early.status;
} catch (const std::exception& error) {
    log::error("{}", error.what());
    return exit_cannot_prepare;
}

} // namespace halo
