#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

namespace halo::bench {

/// Both need at least one value.
inline double median(std::vector<double> values) {
    std::ranges::sort(values);
    return (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}

inline double geometric_mean(const std::vector<double>& values) {
    double logs = 0;
    for (double value : values)
        logs += std::log(value);
    return std::exp(logs / values.size());
}

} // namespace halo::bench
