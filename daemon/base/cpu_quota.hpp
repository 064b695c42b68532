#pragma once

#include <filesystem>
#include <optional>

namespace halo {

/// The least quota, in cores, of the cgroups that this text of /proc/PID/cgroup names and of those above
/// them.
std::optional<double> cpu_quota(const std::string& cgroups,
                                const std::filesystem::path& mounts = "/sys/fs/cgroup");

} // namespace halo
