#include "search/learn/similarity.hpp"

#include <parasail.h>

#include <algorithm>
#include <cmath>
#include <memory>

namespace halo {

double kinship(const std::string& one, const std::string& other) {
    constexpr int match = 1;
    constexpr int penalty = 1; // for a mismatch, and for each letter of a gap
    static const parasail_matrix_t* const scores =
        parasail_matrix_create("ABCDEFGHIJKLMNOPQRSX", match, -penalty);
    if (one.empty() || other.empty())
        return 0;
    const std::unique_ptr<parasail_result_t, void (*)(parasail_result_t*)> alignment(
        parasail_nw_scan_16(one.data(), one.size(), other.data(), other.size(), penalty, penalty, scores),
        parasail_result_free);
    return std::max(parasail_result_get_score(alignment.get()), 0) /
           static_cast<double>(std::max(one.size(), other.size()));
}

double feature_distance(const Traits& one, const Traits& other) {
    double squares = 0;
    unsigned shared = 0;
    for (const auto& [name, value] : one.features) {
        if (const auto found = other.features.find(name); found != other.features.end()) {
            squares += std::pow(value - found->second, 2);
            ++shared;
        }
    }
    return shared == 0 ? 1 : std::sqrt(squares / shared);
}

} // namespace halo
