#include "profile/counting.hpp"

#include <algorithm>

namespace halo {
namespace {

constexpr double wanted_seconds = 0.2;
constexpr double least_seconds_for_function = 0.002;
constexpr std::size_t most_weighed_functions = 25;
/// In fewer blocks, a value that changes slowly looks constant.
constexpr unsigned wanted_pairs = 4;
constexpr Seconds reading_interval = 100ms;

} // namespace

void Counting::add(std::span<const BlockPair> pairs, double speedup) {
    for (const BlockPair& pair : pairs)
        covered_ += pair.seconds[0] * speedup;
    pairs_ += pairs.size();
    has_news_ = !pairs.empty();
}

bool Counting::has_enough(bool hurried) const {
    const double least = least_seconds_for_function * std::min(functions_, most_weighed_functions);
    return (pairs_ >= wanted_pairs && covered_ >= (hurried ? least : wanted_seconds)) ||
           covered_ >= wanted_pairs * wanted_seconds;
}

bool Counting::take_turn_to_read(Time now) {
    if (!has_news_ || now < next_reading_)
        return false;
    next_reading_ = now + reading_interval;
    return true;
}

} // namespace halo
