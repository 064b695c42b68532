#include "bus/names.hpp"

#include "base/error.hpp"

#include <cstdlib>

namespace halo::bus {
namespace {

constexpr std::string_view path_prefix = "unix:path=";

} // namespace

std::filesystem::path system_socket() {
    const char* const variable = std::getenv("DBUS_SYSTEM_BUS_ADDRESS");
    if (!variable)
        return "/run/dbus/system_bus_socket";
    // A woken process is told a path, so no other kind of address will do.
    const std::string_view address(variable, std::strcspn(variable, ",;"));
    if (!address.starts_with(path_prefix) || address.find('%') != address.npos)
        throw Error("DBUS_SYSTEM_BUS_ADDRESS is \"{}\"; Halo needs {}PATH, without escapes", variable,
                    path_prefix);
    return address.substr(path_prefix.size());
}

std::string address_of(const std::filesystem::path& socket) {
    std::string address(path_prefix);
    for (const unsigned char c : socket.native())
        address += fmt::format("%{:02x}", c);
    return address;
}

} // namespace halo::bus
