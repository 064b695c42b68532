#include "engine/services.hpp"

#include "base/digest.hpp"
#include "base/paths.hpp"
#include "compile/worker.hpp"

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
    return digest(description);
}

} // namespace

double since_epoch(Time time) {
    return (std::chrono::system_clock::now().time_since_epoch() + (time - Clock::now())) / 1s;
}

Services::Services(const std::filesystem::path& state_directory, std::vector<std::filesystem::path> sockets,
                   bool is_private)
    : store(state_directory), sockets(std::move(sockets)), is_private(is_private), cpu(describe_cpu()),
      build(digest(digest(read_file("/proc/self/exe")) + Worker::build_digest())), started_(Clock::now()),
      first_tick_(__builtin_ia32_rdtsc()) {}

Advisor& Services::advisor() {
    return advisor_ ? *advisor_ : advisor_.emplace(Prior::parse(read_file(installed_part("prior.json"))));
}

void Services::changed(Change change) {
    if (changes.empty() || changes.back().kind != change.kind || changes.back().section != change.section)
        changes.push_back(std::move(change));
}

double Services::ticks_per_second() const {
    return static_cast<double>(__builtin_ia32_rdtsc() - first_tick_) /
           (Time(Clock::now()) - started_).count();
}

} // namespace halo
