#include "race/judge.hpp"

#include <algorithm>
#include <cmath>

namespace halo {
namespace {

constexpr double false_win_rate = 0.02;
constexpr double min_lead = 2.5;    // for a win
constexpr double likely_lead = 1.3; // for extra time
constexpr unsigned min_audit_pairs = 5;
constexpr unsigned min_tie_pairs = 6;
constexpr unsigned pairs_for_slow_calls = 12;
constexpr unsigned max_pairs = 10'000; // ends a trial whose blocks turned out tiny

/// log(exp(x) / cosh(x)), without overflow. For x of a fair sign, the quotient's expectation is 1.
double log_payoff(double x) {
    return std::log(2.0) + std::min(2 * x, 0.0) - std::log1p(std::exp(-2 * std::abs(x)));
}

} // namespace

void Judge::add(double champion_seconds, double challenger_seconds) {
    if (champion_seconds <= 0 || challenger_seconds <= 0 ||
        !std::isfinite(champion_seconds + challenger_seconds))
        return;
    ++pairs_;
    sums_.add(PairSums::of(champion_seconds, challenger_seconds));

    double stake = champion_seconds - challenger_seconds;
    for (double& wealth : log_wealth_) {
        wealth += log_payoff(stake);
        stake *= 2;
    }
}

Verdict Judge::estimate() const {
    const double margin = sums_.margin(0.05, pairs_ - 1);
    const double ratio = sums_.ratio();
    return {.ratio = ratio,
            .low = ratio / margin,
            .high = ratio * margin,
            .pairs = pairs_,
            .seconds = sums_.first + sums_.second};
}

/// The sum of the differences over the root of the sum of their squares. One huge difference holds it near 1
/// in either direction, until the other pairs outweigh it.
double Judge::lead() const {
    const double squares = sums_.first_squares - 2 * sums_.products + sums_.second_squares;
    return squares > 0 ? (sums_.first - sums_.second) / std::sqrt(squares) : 0;
}

/// Between equal versions the coin decides the sign of each difference, so the gamblers' mean wealth is a
/// martingale, and by Ville's inequality it ever reaches 1/p with a probability of at most p.
///
/// The boldest gamblers only count signs. The lead stops them from deciding while a few large calls, which
/// happened to fall to the champion, show that the typical ones are not the whole story.
bool Judge::proves_win() const {
    double wealth = 0;
    for (const double log_wealth : log_wealth_)
        wealth += std::exp(log_wealth) / log_wealth_.size();
    return wealth >= 1 / false_win_rate && lead() >= min_lead;
}

std::optional<Verdict> Judge::verdict(bool hurried) const {
    if (pairs_ < 2)
        return std::nullopt;
    Verdict verdict = estimate();
    const auto ended = [&](bool won) {
        verdict.outcome = won ? Outcome::Won : verdict.high < 1 ? Outcome::Lost : Outcome::Tie;
        return verdict;
    };
    const auto past_cap = [&](unsigned stretch) {
        return pairs_ >= max_pairs ||
               (verdict.seconds >= stretch * rules_.max_seconds && pairs_ >= stretch * pairs_for_slow_calls);
    };
    const bool long_enough = verdict.seconds >= rules_.min_seconds || pairs_ >= max_pairs;

    if (rules_.audit) {
        // A large ratio need not be known as closely, and is the dearest to measure.
        const double precision = rules_.precision * std::max(1.0, std::abs(std::log2(verdict.ratio)));
        const bool precise = pairs_ >= min_audit_pairs && verdict.high / verdict.ratio <= 1 + precision;
        const bool clear = pairs_ >= min_audit_pairs && verdict.high < 1 &&
                           verdict.high / verdict.ratio <= 1 + 3 * precision;
        if ((precise && long_enough) || (hurried && clear) || past_cap(1))
            return ended(verdict.low > 1);
        return std::nullopt;
    }

    const bool worthwhile = verdict.ratio >= 1 + rules_.min_gain;
    if (worthwhile && long_enough && proves_win())
        return ended(true);

    // An interval from few pairs is often narrow by luck, so it must clear 1 by a margin.
    const bool loser = verdict.high < 1 - 0.3 / pairs_;
    const bool hopeless = !worthwhile && verdict.high < 1 + 1.5 * rules_.min_gain &&
                          pairs_ >= min_tie_pairs && verdict.seconds >= rules_.min_seconds / 2;
    if (loser || hopeless || past_cap(worthwhile && lead() >= likely_lead ? 3 : 1))
        return ended(false);
    return std::nullopt;
}

} // namespace halo
