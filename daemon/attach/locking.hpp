#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>

namespace halo {

/// After mlockall(), the kernel fills and pins all that a process maps. Returns the most that such a process
/// is to map for one arena, and nothing for any other. Throws if an arena could take it past its limit.
std::optional<std::uint64_t> most_to_lock(pid_t thread);

} // namespace halo
