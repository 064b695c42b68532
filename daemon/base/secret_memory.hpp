#pragma once

#include <sys/types.h>

namespace halo {

/// Whether a process has locked some of its memory, or kept it out of core dumps, as programs do with keys.
/// Throws if the process is gone.
bool has_secret_memory(pid_t pid);

} // namespace halo
