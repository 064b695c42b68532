#pragma once

#include "base/descriptor.hpp"
#include "base/error.hpp"

#include <netinet/in.h>
#include <sys/socket.h>

namespace halo {

/// A TCP socket that holds a free port of loopback.
struct Loopback {
    Loopback() {
        sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
        socklen_t size = sizeof address;
        check(bind(socket.get(), reinterpret_cast<sockaddr*>(&address), size), "find a free port");
        check(getsockname(socket.get(), reinterpret_cast<sockaddr*>(&address), &size), "name a port");
        port = ntohs(address.sin_port);
    }

    Descriptor socket{check(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0), "create a socket")};
    int port;
};

} // namespace halo
