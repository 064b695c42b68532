#pragma once

#include "base/error.hpp"

#include <sys/socket.h>
#include <sys/un.h>

#include <filesystem>

namespace halo {

inline sockaddr_un socket_address(const std::filesystem::path& path) {
    sockaddr_un address{.sun_family = AF_UNIX};
    if (path.native().size() >= sizeof address.sun_path)
        throw Error("cannot use {} as a socket: the path is over {} bytes", path.string(),
                    sizeof address.sun_path - 1);
    path.native().copy(address.sun_path, path.native().size());
    return address;
}

} // namespace halo
