#pragma once

#include <filesystem>
#include <string>

namespace halo::bus {

inline constexpr const char* service_name = "org.halo.Halo1";
inline constexpr const char* object_path = "/org/halo/Halo1";
inline constexpr const char* interface_name = "org.halo.Halo1";

/// The socket in $DBUS_SYSTEM_BUS_ADDRESS, or else the well-known one.
std::filesystem::path system_socket();

/// The D-Bus address of a socket.
std::string address_of(const std::filesystem::path& socket);

} // namespace halo::bus
