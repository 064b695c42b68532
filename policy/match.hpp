#pragma once

#include "policy/policy.hpp"

#include <sys/types.h>

#include <filesystem>
#include <optional>

namespace halo {

/// What the kernel says of a process. Its name and arguments are its own to choose, so they are not here.
struct ProcessFacts {
    std::string exe;
    std::string unit; ///< empty outside a system unit
    uid_t uid = 0;    ///< effective
    std::string user; ///< empty if the ID has no name
};

/// Nothing if the process has ended or is a kernel thread.
std::optional<ProcessFacts> process_facts(pid_t pid, const std::filesystem::path& proc = "/proc");

/// The system unit in the content of /proc/PID/cgroup, or an empty string.
std::string unit_of(const std::string& cgroups);

/// The first of `policies` that matches, or null.
const Policy* find_policy(const std::vector<Policy>& policies, const ProcessFacts& facts);

} // namespace halo
