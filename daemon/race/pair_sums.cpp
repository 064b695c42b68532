#include "race/pair_sums.hpp"

#include <boost/math/distributions/students_t.hpp>

#include <algorithm>
#include <cmath>

namespace halo {

void PairSums::add(const PairSums& more, double kept) {
    for (const auto sum : {&PairSums::pairs, &PairSums::first, &PairSums::second, &PairSums::first_squares,
                           &PairSums::second_squares, &PairSums::products})
        this->*sum = kept * this->*sum + more.*sum;
}

double PairSums::full_pairs() const {
    return pairs > 0 ? std::pow(first + second, 2) / (first_squares + 2 * products + second_squares) : 0;
}

double PairSums::error() const {
    const double residuals = first_squares / (first * first) - 2 * products / (first * second) +
                             second_squares / (second * second);
    return std::sqrt(std::max(residuals, 0.0) * pairs / (pairs - 1));
}

double PairSums::margin(double risk, double freedom) const {
    return std::exp(quantile(boost::math::students_t(freedom), 1 - risk) * error());
}

} // namespace halo
