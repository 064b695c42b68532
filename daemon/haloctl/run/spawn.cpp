#include "haloctl/run/spawn.hpp"

#include "base/error.hpp"
#include "base/log.hpp"
#include "model/settings.hpp"

#include <grp.h>
#include <pwd.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <charconv>
#include <sstream>

namespace halo {
namespace {

unsigned id_from(const char* variable) {
    const char* const value = std::getenv(variable);
    const std::string_view text = value ? value : "";
    unsigned id = 0;
    const auto [end, failure] = std::from_chars(text.begin(), text.end(), id);
    // To setresuid(), the largest ID means "stay root".
    if (failure != std::errc() || end != text.end() || id == ~0U)
        throw Error("{} is \"{}\", not an ID; run through sudo, or unset SUDO_UID", variable, text);
    return id;
}

void become(Identity user) {
    const passwd* const account = getpwuid(user.uid);
    check(account ? initgroups(account->pw_name, user.gid) : setgroups(0, nullptr),
          "set the caller's groups");
    check(setresgid(user.gid, user.gid, user.gid), "take the caller's group");
    check(setresuid(user.uid, user.uid, user.uid), "become the caller");
}

/// execvp() also says "permission denied" when it only met a directory in PATH that it may not search.
bool is_in_path(const std::string& name) {
    const char* const path = std::getenv("PATH");
    std::istringstream directories(path ? path : "");
    for (std::string directory; std::getline(directories, directory, ':');)
        if (access((std::filesystem::path(directory) / name).c_str(), F_OK) == 0)
            return true;
    return false;
}

/// Returns only on failure, with the exit status.
int execute(std::vector<std::string> command) {
    std::vector<char*> argv(command.size() + 1);
    for (std::size_t i = 0; i < command.size(); ++i)
        argv[i] = command[i].data();
    execvp(argv[0], argv.data());

    const int cause = errno;
    const std::string& name = command.front();
    if (cause == ENOENT || (cause == EACCES && name.find('/') == name.npos && !is_in_path(name))) {
        log::error("{}: command not found; check its spelling, or give its path", name);
        return exit_not_found;
    }
    log::error("cannot execute {}: {}; check its type and permissions", name, std::strerror(cause));
    return exit_cannot_execute;
}

Child spawn(const std::vector<std::string>& command, int death_signal, const std::function<void()>& prepare) {
    int ends[2];
    check(pipe2(ends, O_CLOEXEC), "create a pipe");
    const Descriptor failure_reader(ends[0]);
    Descriptor failure_writer(ends[1]);

    const pid_t parent = getpid();
    const pid_t pid = check(fork(), "start a process");
    if (pid == 0) {
        int status = exit_cannot_prepare;
        try {
            prepare();
            // This comes last, since a change of user clears it.
            check(prctl(PR_SET_PDEATHSIG, death_signal), "tie a process to haloctl");
            if (getppid() == parent)
                status = execute(command);
        } catch (const std::exception& error) {
            log::error("{}", error.what());
        }
        std::ignore = write(failure_writer.get(), "!", 1);
        _exit(status);
    }
    failure_writer = {};
    return {.pid = pid, .started = failure_reader.read_all(1).empty()};
}

} // namespace

std::optional<Identity> sudo_caller() {
    if (!std::getenv("SUDO_UID"))
        return std::nullopt;
    return Identity{id_from("SUDO_UID"), id_from("SUDO_GID")};
}

Child spawn_command(const std::vector<std::string>& command, const std::optional<Identity>& user,
                    const Signals& signals, const std::function<void()>& prepare) {
    return spawn(command, SIGKILL, [&] {
        prepare();
        if (user)
            become(*user);
        signals.restore();
    });
}

int shell_status(int wait_status) {
    return WIFSIGNALED(wait_status) ? 128 + WTERMSIG(wait_status) : WEXITSTATUS(wait_status);
}

pid_t spawn_helper(const HelperCommand& command, const std::filesystem::path& notify_socket) {
    const Child child = spawn(command.words, SIGTERM, [&] {
        check(setsid(), "start a session");
        const Descriptor null = Descriptor::open("/dev/null", O_RDWR);
        dup2(null.get(), STDIN_FILENO);
        dup2(null.get(), STDOUT_FILENO);
        dup2(command.is_quiet ? null.get() : command.log, STDERR_FILENO);
        fcntl(STDERR_FILENO, F_SETFD, 0);
        check(close_range(3, ~0U, CLOSE_RANGE_CLOEXEC), "close descriptors");

        setenv("NOTIFY_SOCKET", notify_socket.c_str(), 1);
        setenv(fleet_url_variable, command.fleet_url.c_str(), 1);
        unsetenv("WATCHDOG_USEC");

        sigset_t none;
        sigemptyset(&none);
        sigprocmask(SIG_SETMASK, &none, nullptr);
        std::signal(SIGTERM, SIG_DFL);
        std::signal(SIGPIPE, SIG_IGN);
    });
    return child.pid;
}

void spawn_password_agent() {
    constexpr const char* agent = "/usr/bin/pkttyagent";
    if (access(agent, X_OK) < 0)
        return;
    int ends[2];
    check(pipe2(ends, O_CLOEXEC), "create a pipe");
    const Descriptor reader(ends[0]);
    Descriptor writer(ends[1]);
    // It closes the descriptor when it has registered, and leaves the asking to a desktop's agent.
    spawn({agent, "--notify-fd", std::to_string(writer.get()), "--fallback"}, SIGTERM,
          [&] { fcntl(writer.get(), F_SETFD, 0); });
    writer = {};
    std::ignore = reader.read_all(1);
}

} // namespace halo
