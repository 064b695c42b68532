#pragma once

#include "base/clock.hpp"
#include "base/container.hpp"

#include <sys/types.h>

#include <filesystem>
#include <map>
#include <optional>
#include <string>

namespace halo {

/// What the kernel says of a process. Its name and arguments are its own to choose, so they are not here.
struct KernelFacts {
    std::string exe;
    std::string unit;  ///< empty outside a system unit
    uid_t uid = 0;     ///< effective
    pid_t own_pid = 0; ///< in its innermost PID namespace
    pid_t parent = 0;
    std::filesystem::path root = "/"; ///< leads to the files as it sees them
    std::string cgroup;
    uid_t real_uid = 0;
    unsigned depth = 0;                 ///< of its PID namespace below this one
    std::optional<Container> container; ///< kernel_facts() leaves this to Containers

    /// That of its container; empty outside any.
    [[nodiscard]] std::string realm() const { return container ? container->realm : ""; }
};

/// Throws if the thread is gone.
KernelFacts kernel_facts(pid_t thread, const std::filesystem::path& proc = "/proc");

/// Also after the file has been replaced. Empty for a kernel thread or a process that is gone.
std::string executable_of(pid_t pid);

/// Zero if it lies outside this PID namespace. Throws if the process is gone.
pid_t parent_of(pid_t pid, const std::filesystem::path& proc = "/proc");

/// What the kernel told the process at its exec, by the AT_ constants. Throws if the thread is gone.
std::map<std::uint64_t, std::uint64_t> auxiliary_vector(pid_t thread);

/// Whether one of its first descriptors after the standard ones is a socket.
bool holds_socket(pid_t thread);

/// The inode that stands for it.
ino_t own_pid_namespace();

struct ProcessTimes {
    Seconds started{};    ///< after the boot
    Seconds reaped_cpu{}; ///< of the children that it has waited for
};

/// Throws if the process is gone.
ProcessTimes times_of(pid_t pid, const std::filesystem::path& proc = "/proc");

/// Since it was forked. Throws if the process is gone.
Seconds age_of(pid_t pid);

/// The path that systemd goes by, in the content of /proc/PID/cgroup.
std::string cgroup_of(const std::string& cgroups);

/// The system unit in the content of /proc/PID/cgroup, or an empty string.
std::string unit_of(const std::string& cgroups);

} // namespace halo
