#include "base/resident_memory.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <fstream>

namespace halo {

std::uint64_t resident_memory_of(pid_t pid) {
    std::uint64_t pages = 0;
    std::ifstream(fmt::format("/proc/{}/statm", pid)) >> pages >> pages;
    return pages * getpagesize();
}

} // namespace halo
