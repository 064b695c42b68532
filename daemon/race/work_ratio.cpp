#include "race/work_ratio.hpp"

#include <boost/math/statistics/univariate_statistics.hpp>

#include <cmath>
#include <numeric>
#include <vector>

namespace halo {
namespace {

constexpr std::uint64_t least_calls = 24;
constexpr double most_strays = 0.05;
/// At this mean distance of the markers' logarithms from their median, a pair has half its weight.
constexpr double tolerable_spread = 0.1;

} // namespace

std::uint64_t Turn::work() const {
    return std::accumulate(marks.begin(), marks.end(), std::uint64_t{0});
}

std::optional<BlockPair> compare_turns(const Turn& plain, const Turn& image) {
    for (const Turn* turn : {&plain, &image})
        if (turn->cpu <= 0s || turn->work() == 0 ||
            static_cast<double>(turn->strays) > most_strays * static_cast<double>(turn->work()))
            return std::nullopt;
    std::vector<double> ratios;
    for (std::size_t marker = 0; marker < plain.marks.size(); ++marker)
        if (plain.marks[marker] + image.marks[marker] >= least_calls)
            ratios.push_back(std::log((static_cast<double>(image.marks[marker]) + 0.5) /
                                      (static_cast<double>(plain.marks[marker]) + 0.5)));
    if (ratios.empty())
        return std::nullopt;
    const double median = boost::math::statistics::median(ratios);
    const double speed = std::exp(median) * plain.cpu / image.cpu;
    double spread = 0;
    for (const double ratio : ratios)
        spread += std::abs(ratio - median) / static_cast<double>(ratios.size());
    const double seconds = (plain.cpu + image.cpu).count() / (1 + std::pow(spread / tolerable_spread, 2));
    return BlockPair{{seconds * speed / (1 + speed), seconds / (1 + speed)}};
}

} // namespace halo
