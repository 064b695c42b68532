#pragma once

namespace halo {

/// What many pairs of times say of the ratio of their totals, the first over the second.
struct PairSums {
    double pairs = 0;
    double first = 0;
    double second = 0;
    double first_squares = 0;
    double second_squares = 0;
    double products = 0;

    static PairSums of(double first, double second) {
        return {1, first, second, first * first, second * second, first * second};
    }

    /// Adds `more`, once the pairs so far have lost all but the `kept` share of their weight.
    void add(const PairSums& more, double kept = 1);

    [[nodiscard]] double ratio() const { return second > 0 ? first / second : 1; }
    /// How many pairs of one length would say as much.
    [[nodiscard]] double full_pairs() const;
    /// The standard error of the ratio's logarithm, by the delta method. It needs two pairs.
    [[nodiscard]] double error() const;
    /// The factor by which the true ratio exceeds ratio(), or falls short of it, with no more than this risk.
    [[nodiscard]] double margin(double risk, double freedom) const;
};

} // namespace halo
