#pragma once

#include "base/clock.hpp"

#include <sys/resource.h>
#include <sys/types.h>

#include <optional>

namespace halo {

/// Of all its threads; nothing if the process is gone.
std::optional<Seconds> cpu_time_of(pid_t pid);

/// In user and kernel mode together.
Seconds cpu_time_of(const rusage& usage);

} // namespace halo
