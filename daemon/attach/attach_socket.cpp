#include "attach/attach_socket.hpp"

#include "base/error.hpp"
#include "base/log.hpp"
#include "base/socket_address.hpp"
#include "shim/abi/runtime.hpp"

#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cstring>

namespace halo {
namespace {

constexpr Seconds rest_in_a_flood = 10ms;

Descriptor listen_at(const std::filesystem::path& path) {
    const sockaddr_un address = socket_address(path);
    const std::string action = "listen at " + path.string();
    Descriptor listener(check(socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0), action));
    if (std::error_code missing; std::filesystem::is_socket(path, missing))
        unlink(path.c_str());
    check(bind(listener.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address), action);
    check(chmod(path.c_str(), 0666), action);
    check(listen(listener.get(), SOMAXCONN), action);
    return listener;
}

void send_regions(const Descriptor& caller, const Regions& regions) {
    const std::array descriptors{regions.arena.get(), regions.ring.get()};
    alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof descriptors)> control{};
    char byte = 0;
    iovec data{&byte, 1};
    const msghdr message{
        .msg_iov = &data, .msg_iovlen = 1, .msg_control = control.data(), .msg_controllen = control.size()};
    cmsghdr* header = CMSG_FIRSTHDR(&message);
    header->cmsg_len = CMSG_LEN(sizeof descriptors);
    header->cmsg_level = SOL_SOCKET;
    header->cmsg_type = SCM_RIGHTS;
    std::memcpy(CMSG_DATA(header), descriptors.data(), sizeof descriptors);
    check(sendmsg(caller.get(), &message, MSG_NOSIGNAL), "answer a woken process");
}

} // namespace

AttachSocket::AttachSocket(Admit admit, const std::filesystem::path& path)
    : AttachSocket(std::move(admit), path.empty() ? Descriptor() : listen_at(path)) {}

bool AttachSocket::answer(const Descriptor& caller) {
    std::array<char, 512> request{};
    const ssize_t size = recv(caller.get(), request.data(), request.size(), 0);
    if (size < 0 && errno == EAGAIN)
        return false;
    // The runtime says what it would say to a bus, in one piece that ends with the token and a zero.
    if (std::cmp_greater(size, abi::token_size)) {
        try {
            send_regions(caller, admit_({&request[size - 1 - abi::token_size], abi::token_size}));
            has_acted_ = true;
        } catch (const Error& error) {
            log::debug("{}", error.what());
        }
    }
    return true;
}

Time AttachSocket::step(Time now) {
    has_acted_ = false;
    if (!listener_)
        return Time::max();
    std::erase_if(silent_, [&](const Descriptor& caller) { return answer(caller); });

    bool is_drained = false;
    while (rate_.has_room(now)) {
        Descriptor caller(accept4(listener_.get(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC));
        if (!caller) {
            is_drained = errno == EAGAIN;
            break;
        }
        rate_.count(now);
        if (!answer(caller))
            silent_.push_back(std::move(caller));
        if (silent_.size() > most_silent_callers)
            silent_.pop_front();
    }

    wanted_.assign({{.fd = is_drained ? listener_.get() : -1, .events = POLLIN}});
    for (const Descriptor& caller : silent_)
        wanted_.push_back({.fd = caller.get(), .events = POLLIN});
    return is_drained ? Time::max() : now + rest_in_a_flood;
}

} // namespace halo
