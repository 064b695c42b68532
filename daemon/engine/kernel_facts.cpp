#include "engine/kernel_facts.hpp"

#include "base/descriptor.hpp"
#include "profile/threads.hpp"

#include <fmt/core.h>

#include <sstream>

namespace halo {

KernelFacts kernel_facts(pid_t thread) {
    KernelFacts facts;
    std::istringstream status(read_file(fmt::format("/proc/{}/status", thread)));
    for (std::string line; std::getline(status, line);) {
        std::istringstream fields(line);
        std::string key;
        fields >> key;
        if (key == "Uid:") {
            fields >> facts.uid >> facts.uid;
        } else if (key == "PPid:") {
            fields >> facts.parent;
        } else if (key == "NStgid:" || key == "Tgid:") {
            for (pid_t pid = 0; fields >> pid;)
                facts.own_pid = pid;
        } else if (std::uint64_t kilobytes = 0; key == "VmLck:" && fields >> kilobytes) {
            // A few locked pages hold a secret. Megabytes mean mlockall().
            facts.locks_memory = kilobytes > 2048;
        }
    }
    return facts;
}

std::string executable_of(pid_t pid) {
    constexpr std::string_view deleted = " (deleted)";
    std::error_code failure;
    std::string path = std::filesystem::read_symlink(fmt::format("/proc/{}/exe", pid), failure);
    // The link dies with the leader, which may leave before the other threads.
    if (const std::vector<pid_t> threads = failure ? threads_of(pid) : std::vector<pid_t>();
        threads.size() > 1)
        path = std::filesystem::read_symlink(fmt::format("/proc/{}/exe", threads.back()), failure);
    if (path.ends_with(deleted))
        path.resize(path.size() - deleted.size());
    return path;
}

} // namespace halo
