#pragma once

#include <sys/types.h>

#include <vector>

namespace halo {

/// The threads of a process, the leader first even if it has ended; none if the process is gone.
std::vector<pid_t> threads_of(pid_t pid);

} // namespace halo
