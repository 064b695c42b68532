#pragma once

#include <sys/types.h>

#include <string>

namespace halo {

/// What /proc/PID/status says that decides whether and how a process can be woken.
struct KernelFacts {
    uid_t uid = 0;     ///< effective
    pid_t own_pid = 0; ///< in its innermost PID namespace
    pid_t parent = 0;
    bool locks_memory = false;
};

/// Throws if the thread is gone.
KernelFacts kernel_facts(pid_t thread);

/// Without " (deleted)". Empty for a kernel thread or a process that is gone.
std::string executable_of(pid_t pid);

} // namespace halo
