#include "profile/block_size.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

namespace halo {
namespace {

constexpr double min_block_seconds = 0.004;
constexpr double max_block_seconds = 0.150;
constexpr double min_call_seconds = 1e-9;

/// The variance of the difference between adjacent blocks, over every alignment, for each call in a block.
/// `totals` are the running sums of the calls' times.
double noise(const std::vector<double>& totals, unsigned block) {
    const std::size_t alignments = totals.size() - 2 * block;
    double squares = 0;
    for (std::size_t start = 0; start < alignments; ++start) {
        const double difference = totals[start + 2 * block] - 2 * totals[start + block] + totals[start];
        squares += difference * difference;
    }
    return squares / alignments / block;
}

} // namespace

unsigned block_size(std::span<const double> call_seconds) {
    if (call_seconds.empty())
        return 1;
    const unsigned calls = std::min<std::size_t>(call_seconds.size(), most_timed_calls);
    std::vector<double> totals(calls + 1);
    std::partial_sum(call_seconds.begin(), call_seconds.begin() + calls, totals.begin() + 1);
    const double mean = std::max(min_call_seconds, totals.back() / calls);
    const auto shortest = static_cast<unsigned>(std::max(1.0, std::ceil(min_block_seconds / mean)));
    const auto longest = static_cast<unsigned>(max_block_seconds / mean);

    // Only a block that fits the series four times can be judged. If even the shortest is too long for that,
    // judge smaller ones, among which is a multiple of each cycle that can be seen, and scale the best up.
    const bool scaled = shortest > calls / 8;
    const unsigned first = scaled ? std::max(calls / 8, 1U) : shortest;
    const unsigned last = std::min(longest, calls / 4);
    if (first > last)
        return shortest;

    std::vector<double> noises;
    for (unsigned block = first; block <= last; ++block)
        noises.push_back(noise(totals, block));

    // What a block chosen blindly would get. The last term stands for the clock's noise, and keeps rounding
    // errors from deciding.
    const double blind = scaled ? std::reduce(noises.begin(), noises.end()) / noises.size() : noises.front();
    const double floor = 1e-6 * mean * mean;
    unsigned best = shortest;
    double least = blind + floor;
    for (unsigned block = first; block <= last; ++block) {
        // The fewer blocks an estimate rests on, the further luck can lower it.
        const double doubt = std::exp(6 * std::sqrt(static_cast<double>(block) / calls));
        const double cost = (noises[block - first] + floor) * doubt;
        if (cost < least) {
            least = cost;
            best = block;
        }
    }
    return (shortest + best - 1) / best * best;
}

} // namespace halo
