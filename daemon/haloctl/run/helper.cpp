#include "haloctl/run/helper.hpp"

#include "base/error.hpp"

#include <poll.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>

namespace halo {
namespace {

constexpr int start_limit_ms = 60'000;
constexpr int stop_limit_ms = 5'000;

Descriptor listen_for_notices(const std::filesystem::path& path) {
    Descriptor notices(check(socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0), "create a socket"));
    sockaddr_un address{.sun_family = AF_UNIX};
    path.native().copy(address.sun_path, sizeof address.sun_path - 1);
    // The file gets the socket's mode, and only root may report.
    check(fchmod(notices.get(), 0600), "restrict a socket");
    check(bind(notices.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address), "bind a socket");
    return notices;
}

bool says_ready(const Descriptor& notices) {
    std::array<char, 256> text;
    const ssize_t size = recv(notices.get(), text.data(), text.size(), MSG_DONTWAIT);
    return size > 0 && std::string_view(text.data(), size).starts_with("READY=1");
}

std::string how_it_ended(int wait_status) {
    return WIFSIGNALED(wait_status) ? fmt::format("died of signal {}", WTERMSIG(wait_status))
                                    : fmt::format("exited with status {}", WEXITSTATUS(wait_status));
}

} // namespace

Helper::Helper(const HelperCommand& command, const std::filesystem::path& directory, const Signals& signals)
    : name_(std::filesystem::path(command.words.front()).filename()), is_quiet_(command.is_quiet) {
    if (access(command.words.front().c_str(), X_OK) < 0)
        throw Error("cannot execute {}: {}; install it", command.words.front(), std::strerror(errno));
    const std::filesystem::path notify_socket = directory / (name_ + ".notify");
    std::filesystem::remove(notify_socket); // of a predecessor
    const Descriptor notices = listen_for_notices(notify_socket);
    pid_ = spawn_helper(command, notify_socket);
    try {
        wait_until_ready(notices, signals);
    } catch (...) {
        stop();
        throw;
    }
}

void Helper::wait_until_ready(const Descriptor& notices, const Signals& signals) {
    while (!says_ready(notices)) {
        std::array<pollfd, 2> events{{{signals.descriptor(), POLLIN, 0}, {notices.get(), POLLIN, 0}}};
        if (check(poll(events.data(), events.size(), start_limit_ms), "wait for a daemon") == 0)
            throw Error("{} is not ready after {} s; try --verbose", name_, start_limit_ms / 1000);
        if (!events[0].revents)
            continue;

        const int number = static_cast<int>(signals.next().ssi_signo);
        if (Signals::asks_to_end(number))
            throw EarlyExit{128 + number};
        if (int status = 0; waitpid(pid_, &status, WNOHANG) == pid_) {
            forget();
            if (!is_quiet_ && WIFEXITED(status) && WEXITSTATUS(status) == EXIT_FAILURE)
                throw EarlyExit{exit_cannot_prepare}; // It has said why.
            throw Error("{} {} while starting; try --verbose", name_, how_it_ended(status));
        }
    }
}

std::optional<std::string> Helper::note_exit(pid_t pid, int wait_status) {
    if (pid != pid_)
        return std::nullopt;
    forget();
    return fmt::format("{} {}", name_, how_it_ended(wait_status));
}

void Helper::forget() {
    kill(-std::exchange(pid_, 0), SIGKILL);
}

void Helper::stop() {
    if (!is_running())
        return;
    kill(pid_, SIGTERM);
    const Descriptor process(static_cast<int>(syscall(SYS_pidfd_open, pid_, 0)));
    pollfd ended{process.get(), POLLIN, 0};
    poll(&ended, 1, stop_limit_ms);
    kill(pid_, SIGKILL);
    const pid_t group = pid_;
    forget();
    // As the subreaper, haloctl inherits the daemon's own children.
    while (waitpid(-group, nullptr, 0) > 0) {
    }
}

} // namespace halo
