#include "attach/outpost.hpp"

#include "base/error.hpp"
#include "base/socket_address.hpp"

#include <sched.h>
#include <sys/random.h>
#include <sys/socket.h>

#include <future>

namespace halo {

Outpost Outpost::beside(pid_t thread) {
    const Descriptor network = Descriptor::open(fmt::format("/proc/{}/ns/net", thread));
    // A socket stays in the namespace in which it was made, and only this brief thread enters that.
    const auto make_socket = [&] {
        if (setns(network.get(), CLONE_NEWNET) < 0)
            throw Error(
                "halod may not enter its network namespace ({}); set RestrictNamespaces=net in halod's unit",
                std::strerror(errno));
        return Descriptor(
            check(socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0), "make a socket"));
    };
    std::uint64_t number = 0;
    check(getrandom(&number, sizeof number, 0), "name a socket");
    Outpost outpost{std::async(std::launch::async, make_socket).get(),
                    fmt::format("{}halo.{:x}", '\0', number)};
    const sockaddr_un address = socket_address(outpost.name);
    check(bind(outpost.listener.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address),
          "name a socket");
    check(listen(outpost.listener.get(), SOMAXCONN), "listen beside a process");
    return outpost;
}

} // namespace halo
