#include "base/secret_memory.hpp"

#include "base/error.hpp"

#include <filesystem>
#include <fstream>

namespace halo {

bool has_secret_memory(pid_t pid) {
    // The first thread has no mappings once it has called pthread_exit.
    std::error_code ended;
    for (const auto& thread : std::filesystem::directory_iterator(fmt::format("/proc/{}/task", pid), ended)) {
        std::ifstream mappings(thread.path() / "smaps");
        bool has_mappings = false;
        for (std::string line; std::getline(mappings, line);) {
            if (!line.starts_with("VmFlags:"))
                continue;
            has_mappings = true;
            const auto has = [&](const char* flag) { return line.find(flag) != std::string::npos; };
            // The kernel itself keeps some mappings out of dumps: its own, those of devices, and droppable
            // ones.
            if (has(" lo") || (has(" dd") && !has(" de") && !has(" io") && !has(" pf") && !has(" dp")))
                return true;
        }
        if (has_mappings)
            return false;
    }
    throw Error("process {} has ended", pid);
}

} // namespace halo
