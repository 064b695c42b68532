#include "plan/markers.hpp"

#include "shim/abi/arena.hpp"

#include <algorithm>
#include <cmath>

namespace halo {
namespace {

// Rates are in calls for each million instructions of the hot set.
constexpr double ideal_rate = 3;
constexpr double most_for_all = 100;
/// These many are taken whatever they cost.
constexpr std::size_t least_markers = 2;

} // namespace

std::vector<std::uint64_t> choose_markers(std::span<const FunctionProfile* const> candidates, double work) {
    const auto rate = [&](const FunctionProfile* each) {
        return 1e6 * static_cast<double>(each->entries()) / work;
    };
    // Functions that are called equally often most likely tell of the same work, so the others come first.
    std::map<std::uint64_t, unsigned> alike;
    std::multimap<double, const FunctionProfile*> by_fitness;
    for (const FunctionProfile* each : candidates)
        by_fitness.emplace(
            std::abs(std::log(rate(each) / ideal_rate)) + std::log1p(alike[each->entries()]++) / 2, each);
    std::vector<std::uint64_t> markers;
    double total = 0;
    for (const auto& [fitness, each] : by_fitness) {
        if (markers.size() < abi::Pool::markers &&
            (markers.size() < least_markers || total + rate(each) <= most_for_all)) {
            total += rate(each);
            markers.push_back(each->shape.entry);
        }
    }
    return markers;
}

} // namespace halo
