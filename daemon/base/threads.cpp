#include "base/threads.hpp"

#include "base/error.hpp"

#include <filesystem>
#include <string>

namespace halo {

std::vector<pid_t> threads_of(pid_t pid) {
    std::vector<pid_t> threads;
    std::error_code error;
    for (std::filesystem::directory_iterator entry(fmt::format("/proc/{}/task", pid), error);
         entry != std::filesystem::directory_iterator(); entry.increment(error))
        threads.push_back(std::stoi(entry->path().filename()));
    if (error && error != std::errc::no_such_file_or_directory && error != std::errc::no_such_process)
        throw Error("cannot list the threads of process {}: {}", pid, error.message());
    return threads;
}

} // namespace halo
