#pragma once

/// The names on D-Bus that the runtime uses. Programs keep them for as long as they live.
namespace halo::abi {

/// Of halod's service, and of its interface.
inline constexpr char bus_name[] = "org.halo.Halo1";
inline constexpr char bus_path[] = "/org/halo/Halo1";
inline constexpr char attach_method[] = "Attach";

/// The same for the bus itself.
inline constexpr char bus_driver_name[] = "org.freedesktop.DBus";
inline constexpr char bus_driver_path[] = "/org/freedesktop/DBus";

} // namespace halo::abi
