#include "bus/connect.hpp"

#include "base/descriptor.hpp"
#include "bus/names.hpp"

#include <sdbus-c++/Error.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <cerrno>

namespace halo::bus {

std::unique_ptr<sdbus::IConnection> connect_to(const std::filesystem::path& socket) {
    // sdbus-c++ 1.2 leaks 2 KB when nothing listens, and halod tries each second while the bus is away.
    sockaddr_un address{.sun_family = AF_UNIX};
    socket.native().copy(address.sun_path, sizeof address.sun_path - 1);
    const Descriptor probe(::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
    if (!probe || connect(probe.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) < 0) {
        const int cause = errno;
        throw sdbus::createError(cause, "Failed to open bus");
    }
    // Despite its name, this connects to any bus.
    return sdbus::createSessionBusConnectionWithAddress(address_of(socket));
}

} // namespace halo::bus
