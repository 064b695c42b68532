#include "profile/call_timing.hpp"

#include <algorithm>

namespace halo {
namespace {

constexpr double wanted_seconds = 0.5;
/// A call this many times longer than the mean one is rare, and a trial must last long enough to meet some.
constexpr double long_tail = 30;
constexpr double shortest_long_call = 1e-3;

} // namespace

void CallTiming::add(std::span<const BlockPair> pairs) {
    for (const auto& [seconds, first] : pairs) {
        calls_.insert(calls_.end(), {seconds[first], seconds[first ^ 1]});
        seconds_ += seconds[0] + seconds[1];
    }
}

bool CallTiming::has_enough(bool hurried) const {
    return calls_.size() >= most_timed_calls || seconds_ >= wanted_seconds || (hurried && !calls_.empty());
}

CallTimes CallTiming::result() const {
    const double mean = seconds_ / static_cast<double>(calls_.size());
    return {.mean_seconds = mean,
            .block_calls = block_size(calls_),
            .has_long_tail = std::ranges::max(calls_) > std::max(long_tail * mean, shortest_long_call)};
}

} // namespace halo
