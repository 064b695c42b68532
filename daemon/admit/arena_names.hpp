#pragma once

#include "target/address_space.hpp"
#include "target/region_names.hpp"

namespace halo {

/// How the name of an arena starts in /proc/PID/maps. That tells a process which the system's halod has had
/// from one that belongs to `haloctl run`.
inline constexpr char system_arena[] = HALO_ARENA_NAME "/halo-system-";
inline constexpr char private_arena[] = HALO_ARENA_NAME "/halo-run-";

bool maps_arena(const AddressSpace& space, std::string_view name);

/// The processes in which an earlier run of the system's halod may have left code.
std::vector<pid_t> find_tuned_processes();

} // namespace halo
