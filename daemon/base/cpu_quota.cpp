#include "base/cpu_quota.hpp"

#include <fstream>
#include <sstream>

namespace halo {
namespace {

namespace fs = std::filesystem;

/// With no limit, the quota is "max" in cgroup 2, and -1 in cgroup 1.
std::optional<double> quota_at(const fs::path& cgroup) {
    double quota = 0;
    double period = 0;
    if (!(std::ifstream(cgroup / "cpu.max") >> quota >> period)) {
        std::ifstream(cgroup / "cpu.cfs_quota_us") >> quota;
        std::ifstream(cgroup / "cpu.cfs_period_us") >> period;
    }
    return quota > 0 && period > 0 ? std::optional(quota / period) : std::nullopt;
}

} // namespace

std::optional<double> cpu_quota(const std::string& cgroups, const fs::path& mounts) {
    std::optional<double> least;
    std::istringstream lines(cgroups);
    for (std::string id, controllers, path; std::getline(lines, id, ':') &&
                                            std::getline(lines, controllers, ':') &&
                                            std::getline(lines, path);) {
        if (!controllers.empty() && ("," + controllers + ",").find(",cpu,") == std::string::npos)
            continue;
        for (fs::path cgroup = mounts / controllers; const fs::path& part : fs::path(path))
            if (const auto quota = quota_at(cgroup /= part.relative_path()))
                least = std::min(*quota, least.value_or(*quota));
    }
    return least;
}

} // namespace halo
