#include "race/standing_check.hpp"

#include <algorithm>
#include <cmath>

namespace halo {
namespace {

constexpr double pairs_for_gain = 4.5;
/// Old pairs fade, but slowly while the interval is wider than this.
constexpr double wanted_margin = 1.02;
constexpr double short_memory = 100;
constexpr double long_memory = 2000;
constexpr double most_pairs_to_learn = 200;

/// Of a pair's time. A steadier program is not doubted for a smaller wobble.
constexpr double least_scatter = 0.04;
constexpr double largest_surprise = 4;
constexpr double alarming_surprise = -1.5;
constexpr double kept_drift = 0.75;
constexpr double alarming_drift = 5.5;

/// A winner is looked at again and again, so it takes strong evidence to throw it out.
constexpr double risk_of_dismissal = 0.003;
constexpr double interval_risk = 0.05;
constexpr double harmless_ratio = 0.97;
constexpr double pairs_to_acquit = 2.5;
constexpr double pairs_for_change = 10;
constexpr double most_doubted_pairs = 60;

double margin_of(const PairSums& sums, double risk) {
    return sums.margin(risk, sums.full_pairs() - 1);
}

bool shows_slower(const PairSums& sums) {
    return sums.full_pairs() >= pairs_for_gain && sums.ratio() * margin_of(sums, risk_of_dismissal) < 1;
}

bool agree(const PairSums& usual, const PairSums& fresh) {
    return usual.pairs < 2 || std::abs(std::log(fresh.ratio() / usual.ratio())) <
                                  3 * std::hypot(usual.error(), fresh.error()) + least_scatter / 2;
}

} // namespace

double StandingCheck::surprise_of(const PairSums& pair) const {
    const PairSums& usual = record_.usual;
    const double scatter =
        usual.first * std::max(usual.error() / std::sqrt(usual.pairs), least_scatter / usual.pairs);
    return std::clamp((pair.first - usual.ratio() * pair.second) / scatter, -largest_surprise,
                      largest_surprise);
}

void StandingCheck::keep(const PairSums& pairs) {
    const std::optional<Verdict> known = gain();
    const double memory = known && known->high < wanted_margin * known->ratio ? short_memory : long_memory;
    record_.usual.add(pairs, std::exp(-pairs.pairs / memory));
}

void StandingCheck::learn(double original_seconds, double winner_seconds) {
    keep(PairSums::of(original_seconds, winner_seconds));
}

void StandingCheck::add(double original_seconds, double winner_seconds) {
    if (original_seconds <= 0 || winner_seconds <= 0 || !std::isfinite(original_seconds + winner_seconds))
        return;
    const PairSums pair = PairSums::of(original_seconds, winner_seconds);
    if (in_doubt()) {
        record_.fresh.add(pair);
        return settle_doubt();
    }
    const bool has_usual = record_.usual.pairs >= pairs_for_gain;
    const double surprise = has_usual ? surprise_of(pair) : 0;
    drift_ = kept_drift * drift_ + surprise;
    record_.in_doubt = std::abs(drift_) > alarming_drift ||
                       (pair.ratio() < 1 && (!has_usual || surprise < alarming_surprise));
    if (in_doubt())
        record_.cause = pair;
    else
        keep(pair);
}

void StandingCheck::settle_doubt() {
    const Record doubted = record_;
    const PairSums& fresh = doubted.fresh;
    const bool is_slower = shows_slower(fresh);
    const bool is_harmless = fresh.full_pairs() >= pairs_to_acquit &&
                             fresh.ratio() / margin_of(fresh, interval_risk) > harmless_ratio;
    const bool is_acquitted = is_harmless && (fresh.pairs >= pairs_for_change || agree(doubted.usual, fresh));
    if (!is_slower && !is_acquitted && fresh.pairs < most_doubted_pairs)
        return;
    drift_ = 0;
    if (is_slower || (fresh.full_pairs() >= pairs_for_gain && !agree(doubted.usual, fresh))) {
        record_ = {.usual = fresh};
        return;
    }
    record_ = {.usual = doubted.usual};
    keep(doubted.cause);
    keep(fresh);
}

std::optional<Verdict> StandingCheck::gain() const {
    const PairSums& usual = record_.usual;
    if (usual.full_pairs() < pairs_for_gain)
        return std::nullopt;
    const double margin = margin_of(usual, interval_risk);
    return Verdict{.ratio = usual.ratio(),
                   .low = usual.ratio() / margin,
                   .high = usual.ratio() * margin,
                   .pairs = static_cast<unsigned>(std::lround(usual.pairs)),
                   .seconds = usual.first + usual.second};
}

bool StandingCheck::is_slower() const {
    return !in_doubt() && shows_slower(record_.usual);
}

bool StandingCheck::is_learning() const {
    const std::optional<Verdict> known = gain();
    return record_.usual.pairs < most_pairs_to_learn &&
           (!known || known->pairs < 2 * pairs_for_change || known->high > wanted_margin * known->ratio);
}

double StandingCheck::likely_speedup(double otherwise) const {
    PairSums lately = record_.cause;
    lately.add(record_.fresh);
    return lately.pairs > 0 ? lately.ratio() : gain() ? record_.usual.ratio() : otherwise;
}

Seconds CheckPace::rest_after(const Costs& pair, bool learning) const {
    constexpr Seconds usual_rest = 500ms;
    constexpr double rests_in_pair = 14;
    // Of the program's CPU time.
    constexpr double most_lost = 0.01;
    constexpr double most_for_halod = 0.002;
    const double busy = std::max(cores, 0.01);
    if (learning)
        return std::max({least, pair.lost / (busy * max_slowdown / 2), pair.own / (busy * max_slowdown / 4)});
    return std::max({least, usual_rest, rests_in_pair * pair.length,
                     pair.lost / (busy * std::min(most_lost, max_slowdown / 3)),
                     pair.own / (busy * most_for_halod)});
}

} // namespace halo
