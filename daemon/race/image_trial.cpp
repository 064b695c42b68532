#include "race/image_trial.hpp"

#include <algorithm>
#include <cmath>

namespace halo {
namespace {

/// An image is dear, so a few unlucky pairs must not end its trial, and a few lucky ones must not rate it.
constexpr unsigned least_pairs = 30;   // of full weight
constexpr unsigned enough_pairs = 100; // however unequal their weights
constexpr double nominal_pair = 0.04;  // seconds
constexpr unsigned pairs_to_estimate = 6;
constexpr double feared_ratio = 0.9;
/// Each switch leaves the caches cold.
constexpr double switching_cost = 0.005;
constexpr Seconds patience = 1min;

} // namespace

double ImageTrial::slowdown() const {
    const double ratio = audit_                               ? speedup_
                         : judge_.pairs() < pairs_to_estimate ? feared_ratio
                                                              : judge_.ratio();
    return switching_cost + std::max(((speedup_ - 1) + (speedup_ / ratio - 1)) / 2, 0.0);
}

// Weights say only how pairs compare with each other, and a Judge counts seconds. So it is told of all pairs
// afresh, as if each had lasted equally long on average.
std::optional<Verdict> ImageTrial::add(const BlockPair& pair) {
    without_pair_ = {};
    pairs_.push_back(pair);
    if (pairs_.size() % (2 + pairs_.size() / 200 * 2) != 0)
        return std::nullopt;
    double sum = 0;
    double squares = 0;
    for (const BlockPair& each : pairs_) {
        sum += each.seconds[0] + each.seconds[1];
        squares += std::pow(each.seconds[0] + each.seconds[1], 2);
    }
    const double scale = nominal_pair * static_cast<double>(pairs_.size()) / sum;
    judge_ =
        Judge({.audit = audit_, .min_seconds = audit_ ? 4.0 : 1.0, .max_seconds = 30, .precision = 0.01});
    for (const BlockPair& each : pairs_)
        judge_.add(scale * each.seconds[0], scale * each.seconds[1]);
    return sum * sum / squares < least_pairs && pairs_.size() < enough_pairs ? std::nullopt
                                                                             : judge_.verdict();
}

std::optional<Verdict> ImageTrial::wait(Seconds time) {
    return (without_pair_ += time) < patience ? std::nullopt : std::optional(Verdict());
}

Verdict ImageTrial::against_incumbent(Verdict verdict) const {
    if (verdict.pairs == 0)
        return verdict;
    const auto [low, high] = audit_ ? std::pair(1 / verdict.high, 1 / verdict.low)
                                    : std::pair(verdict.low / speedup_, verdict.high / speedup_);
    const double ratio = audit_ ? 1 / verdict.ratio : verdict.ratio / speedup_;
    const bool won = ratio > 1 && (audit_ || verdict.outcome == Outcome::Won);
    return {won        ? Outcome::Won
            : high < 1 ? Outcome::Lost
                       : Outcome::Tie,
            ratio,
            low,
            high,
            verdict.pairs,
            verdict.seconds};
}

TrialStatus ImageTrial::status() const {
    // A status gives the challenger's speed over that of the code that is in.
    return {.purpose = audit_ ? "audit" : "challenge",
            .challenger = audit_ ? "the original" : "a new image",
            .pairs = judge_.pairs(),
            .ratio = audit_ ? 1 / judge_.ratio() : judge_.ratio() / speedup_};
}

} // namespace halo
