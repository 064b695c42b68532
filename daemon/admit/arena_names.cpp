#include "admit/arena_names.hpp"

#include "base/error.hpp"

#include <algorithm>
#include <filesystem>

namespace halo {

bool maps_arena(const AddressSpace& space, std::string_view name) {
    const std::string path = fmt::format("/memfd:{}", name);
    return std::ranges::any_of(space.mappings(),
                               [&](const Mapping& each) { return each.path.starts_with(path); });
}

std::vector<pid_t> find_tuned_processes() {
    std::vector<pid_t> tuned;
    for (const std::filesystem::path& entry : std::filesystem::directory_iterator("/proc")) {
        try {
            if (const auto pid = static_cast<pid_t>(std::strtol(entry.filename().c_str(), nullptr, 10));
                pid > 0 && maps_arena(AddressSpace::read(pid), system_arena))
                tuned.push_back(pid);
        } catch (const Error&) { // NOLINT(bugprone-empty-catch): a kernel thread, or a process that has ended
        }
    }
    return tuned;
}

} // namespace halo
