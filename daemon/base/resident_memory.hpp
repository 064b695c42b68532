#pragma once

#include <sys/types.h>

#include <cstdint>

namespace halo {

/// In bytes; 0 if the process is gone.
std::uint64_t resident_memory_of(pid_t pid);

} // namespace halo
