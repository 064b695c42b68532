#include "base/cpu_model.hpp"

#include "base/digest.hpp"

#include <fstream>

namespace halo {
namespace {

std::string describe_cpu() {
    std::ifstream info("/proc/cpuinfo");
    std::string description;
    for (std::string line; std::getline(info, line) && !line.empty();)
        if (line.starts_with("vendor_id") || line.starts_with("cpu family") || line.starts_with("model") ||
            line.starts_with("flags"))
            description += line;
    return description;
}

} // namespace

const std::string& cpu_digest() {
    static const std::string known = digest(describe_cpu());
    return known;
}

} // namespace halo
