#pragma once

#include "base/clock.hpp"
#include "shim/abi/bus.hpp"

#include <filesystem>
#include <string>

namespace halo::bus {

inline constexpr const char* service_name = abi::bus_name;
inline constexpr const char* object_path = abi::bus_path;
inline constexpr const char* interface_name = abi::bus_name;

/// Polkit's actions.
inline constexpr const char* manage_action = "org.halo.Halo1.manage";
inline constexpr const char* inspect_action = "org.halo.Halo1.inspect";
/// How long halod lets polkit ask for a password.
inline constexpr Seconds password_patience = 2min;

/// The socket in $DBUS_SYSTEM_BUS_ADDRESS, or else the well-known one.
std::filesystem::path system_socket();

/// The D-Bus address of a socket.
std::string address_of(const std::filesystem::path& socket);

} // namespace halo::bus
