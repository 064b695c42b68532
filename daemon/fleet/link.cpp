#include "fleet/link.hpp"

#include "base/cpu_time.hpp"
#include "base/error.hpp"
#include "base/socket_address.hpp"
#include "fleet/messages.hpp"

#include <grp.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>

namespace halo::fleet {
namespace {

/// Neither Debian nor systemd hands out this ID. It is not the workers', who hold other users' values.
constexpr uid_t relay_id = 65532;

/// Only what libpq reads, such as PGPASSWORD.
std::vector<char*> relay_environment() {
    std::vector<char*> variables;
    for (char** each = environ; *each; ++each)
        if (std::string_view(*each).starts_with("PG"))
            variables.push_back(*each);
    variables.push_back(nullptr);
    return variables;
}

pid_t start_child(const std::filesystem::path& program, const Descriptor& line) {
    // The relay's user may not be able to reach the installation's directory.
    const Descriptor executable = Descriptor::open(program);
    const Descriptor silence = Descriptor::open("/dev/null", O_WRONLY);
    const std::vector<char*> environment = relay_environment();
    const char* arguments[] = {relay_name, nullptr};
    sigset_t none;
    sigemptyset(&none);
    if (const pid_t pid = check(fork(), "start halo-fleet"))
        return pid;
    if (dup2(line.get(), STDIN_FILENO) >= 0 && dup2(silence.get(), STDOUT_FILENO) >= 0 &&
        dup2(silence.get(), STDERR_FILENO) >= 0 && close_range(3, ~0U, CLOSE_RANGE_CLOEXEC) == 0 &&
        sigprocmask(SIG_SETMASK, &none, nullptr) == 0 && setsid() >= 0 && chdir("/") == 0 &&
        prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 && setgroups(0, nullptr) == 0 &&
        setresgid(relay_id, relay_id, relay_id) == 0 && setresuid(relay_id, relay_id, relay_id) == 0)
        fexecve(executable.get(), const_cast<char**>(arguments), environment.data());
    _exit(127);
}

/// The kernel then names the sender of each packet. The peer of a socket that systemd accepted is systemd.
Descriptor with_credentials(Descriptor socket) {
    constexpr int on = 1;
    check(setsockopt(socket.get(), SOL_SOCKET, SO_PASSCRED, &on, sizeof on), "ask for a sender's name");
    return socket;
}

} // namespace

Link::Link(const Relay& relay) : buffer_(packet_limit, '\0') {
    if (relay.socket.empty()) {
        int ends[2];
        check(socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends), "create a socket");
        const Descriptor theirs(ends[1]);
        socket_ = with_credentials(Descriptor(ends[0]));
        child_ = start_child(relay.program, theirs);
        return;
    }
    const sockaddr_un address = socket_address(relay.socket);
    socket_ = with_credentials(Descriptor(
        check(socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0), "create a socket")));
    if (connect(socket_.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) < 0)
        throw Error("cannot connect to {}: {}; run `systemctl start halo-fleet.socket`",
                    relay.socket.string(), std::strerror(errno));
}

Link::~Link() {
    if (is_child()) {
        kill(child_, SIGKILL);
        waitpid(child_, nullptr, 0);
    }
}

void Link::send(std::string_view packet) const {
    check(::send(socket_.get(), packet.data(), packet.size(), MSG_DONTWAIT | MSG_NOSIGNAL),
          "write to halo-fleet");
}

std::optional<std::string> Link::receive() {
    // There is no room for descriptors, so the kernel closes any that come.
    alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(ucred))> control{};
    iovec data{buffer_.data(), buffer_.size()};
    msghdr message{
        .msg_iov = &data, .msg_iovlen = 1, .msg_control = control.data(), .msg_controllen = control.size()};
    const ssize_t size = recvmsg(socket_.get(), &message, MSG_DONTWAIT);
    if (size < 0 && errno == EAGAIN)
        return std::nullopt;
    if (size <= 0)
        throw Error("halo-fleet has ended; see halo-fleet(7) if this lasts");
    if (message.msg_flags & MSG_TRUNC)
        throw Error("halo-fleet gave an answer over the limit of {} KiB", packet_limit >> 10);

    ucred sender{};
    std::memcpy(&sender, CMSG_DATA(reinterpret_cast<cmsghdr*>(control.data())), sizeof sender);
    // One in another PID namespace is 0, which would mean this process.
    if (sender.pid != 0)
        cpu_time_ = std::max(cpu_time_, cpu_time_of(sender.pid).value_or(0s));
    return buffer_.substr(0, size);
}

} // namespace halo::fleet
