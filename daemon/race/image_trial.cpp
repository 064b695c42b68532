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
constexpr Seconds patience = 1min;

} // namespace

double ImageTrial::likely_speedup() const {
    return judge_.pairs() < pairs_to_estimate ? feared_ratio : judge_.ratio();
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
    judge_ = Judge({.min_seconds = 1, .max_seconds = 30});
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
    for (double* figure : {&verdict.ratio, &verdict.low, &verdict.high})
        *figure /= speedup_;
    if (verdict.outcome != Outcome::Won || verdict.ratio <= 1)
        verdict.outcome = verdict.high < 1 ? Outcome::Lost : Outcome::Tie;
    return verdict;
}

TrialStatus ImageTrial::status() const {
    // A status gives the challenger's speed over that of the code that is in.
    return {.purpose = "challenge",
            .challenger = "a new image",
            .pairs = judge_.pairs(),
            .ratio = judge_.ratio() / speedup_};
}

} // namespace halo
