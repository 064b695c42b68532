#include "deploy/miss_watch.hpp"

namespace halo {

std::uint64_t take_misses(const Instance& instance, SectionRoot section, const std::string& winner) {
    const Placement* placed = instance.placement(section, winner);
    const auto count = placed ? instance.memory().read<std::uint64_t>(placed->counters) : 0;
    if (count != 0)
        instance.memory().write(placed->counters, std::uint64_t{0});
    return count;
}

bool MissWatch::is_news(const std::string& winner, double misses_per_second) {
    constexpr double many_more = 4;
    if (std::exchange(winner_, winner) != winner)
        usual_ = 0;
    if (misses_per_second <= many_more * usual_)
        return false;
    usual_ = misses_per_second;
    return true;
}

} // namespace halo
