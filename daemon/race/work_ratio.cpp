#include "race/work_ratio.hpp"

#include <boost/math/statistics/univariate_statistics.hpp>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

namespace halo {
namespace {

constexpr std::uint64_t least_calls = 24;
constexpr double most_strays = 0.05;
/// At this mean distance of the markers' logarithms from their median, a pair has half its weight.
constexpr double tolerable_spread = 0.1;
/// One marker alone always agrees with itself, even if its work has just begun or ended. So this share of
/// what it says counts as spread.
constexpr double doubt_of_one = 0.2;

/// For each marker that tells, the logarithm of its rate in the second turn over that in the first.
std::vector<double> log_ratios(const Turn& first, const Turn& second) {
    std::vector<double> ratios;
    for (std::size_t marker = 0; marker < first.marks.size(); ++marker)
        if (first.marks[marker] + second.marks[marker] >= least_calls)
            ratios.push_back(std::log((static_cast<double>(second.marks[marker]) + 0.5) /
                                      (static_cast<double>(first.marks[marker]) + 0.5) * first.cpu /
                                      second.cpu));
    return ratios;
}

double mean_distance(const std::vector<double>& values, double from) {
    double mean = 0;
    for (const double value : values)
        mean += std::abs(value - from) / static_cast<double>(values.size());
    return mean;
}

} // namespace

Turn Turn::joined(const Turn& first, const Turn& second) {
    Turn whole{.strays = first.strays + second.strays, .cpu = first.cpu + second.cpu};
    std::ranges::transform(first.marks, second.marks, whole.marks.begin(), std::plus());
    if (first.cpu > 0s && second.cpu > 0s)
        whole.unevenness = mean_distance(log_ratios(first, second), 0);
    return whole;
}

std::uint64_t Turn::work() const {
    return std::accumulate(marks.begin(), marks.end(), std::uint64_t{0});
}

std::optional<BlockPair> compare_turns(const Turn& plain, const Turn& image) {
    for (const Turn* turn : {&plain, &image})
        if (turn->cpu <= 0s || turn->work() == 0 ||
            static_cast<double>(turn->strays) > most_strays * static_cast<double>(turn->work()))
            return std::nullopt;
    std::vector<double> ratios = log_ratios(plain, image);
    if (ratios.empty())
        return std::nullopt;
    const double median = boost::math::statistics::median(ratios);
    const double speed = std::exp(median);
    const double spread = mean_distance(ratios, median) + (plain.unevenness + image.unevenness) / 2 +
                          doubt_of_one * std::abs(median) / std::sqrt(ratios.size());
    const double seconds = (plain.cpu + image.cpu).count() / (1 + std::pow(spread / tolerable_spread, 2));
    return BlockPair{{seconds * speed / (1 + speed), seconds / (1 + speed)}};
}

} // namespace halo
