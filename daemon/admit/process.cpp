#include "admit/process.hpp"

namespace halo {

Process::~Process() {
    for (const auto& given : given_code)
        given->sharers.erase(pid);
}

bool Process::measure(Time now) {
    const std::optional<Seconds> earlier = std::exchange(cpu_time, cpu_time_of(pid));
    if (!cpu_time || !earlier)
        return false;
    const bool first = measured == first_seen;
    const double latest = (*cpu_time - *earlier) / (now - std::exchange(measured, now));
    // Heat shows at once, and outlasts a pause between bursts of work.
    cores = first || cores == 0 ? latest : (cores + latest) / 2;
    return true;
}

} // namespace halo
