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

bool MissWatch::refutes_profile(double misses_per_second, double call_seconds) {
    constexpr double seldom = 200;
    constexpr double much_of_the_time = 0.15;
    constexpr unsigned most_refutations = 3;
    return misses_per_second <= seldom && misses_per_second * call_seconds >= much_of_the_time &&
           refutations_++ < most_refutations;
}

} // namespace halo
