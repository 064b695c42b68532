#pragma once

#include "profile/address_space.hpp"

namespace halo {

/// How the name of an arena starts in /proc/PID/maps. That tells a process which the system's halod has had
/// from one that belongs to `haloctl run`.
inline constexpr char system_arena[] = "halo-arena/halo-system-";
inline constexpr char private_arena[] = "halo-arena/halo-run-";

bool maps_arena(const AddressSpace& space, std::string_view name);

/// The processes in which an earlier run of the system's halod may have left code.
std::vector<pid_t> find_survivors();

} // namespace halo
