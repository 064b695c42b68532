#include "base/cpu_model.hpp"

#include "base/digest.hpp"

#include <algorithm>
#include <fstream>

namespace halo {
namespace {

std::string describe_cpu() {
    constexpr const char* telling[] = {"vendor_id", "cpu family", "model", "flags", "CPU ", "Features"};
    std::ifstream info("/proc/cpuinfo");
    std::string description;
    for (std::string line; std::getline(info, line) && !line.empty();)
        if (std::ranges::any_of(telling, [&](const char* key) { return line.starts_with(key); }))
            description += line;
    return description;
}

} // namespace

const std::string& cpu_digest() {
    static const std::string known = digest(describe_cpu());
    return known;
}

} // namespace halo
