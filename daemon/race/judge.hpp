#pragma once

#include "model/trial.hpp"
#include "race/pair_sums.hpp"

#include <array>
#include <optional>

namespace halo {

struct JudgeRules {
    /// Measure the ratio to `precision`, instead of stopping once the outcome is clear.
    bool audit = false;
    double min_gain = 0.01;
    double min_seconds = 0.3; ///< of measured time before a win, so that rare large calls get a say
    double max_seconds = 3;   ///< stretched for slow calls, and threefold while a win looks likely
    double precision = 0.02;  ///< half the width of an audit's interval
};

/// Compares two versions by their total time.
///
/// Provided that a fair coin orders each pair, a challenger that is no different wins at most 2% of
/// trials, whatever the noise and however often verdict() is asked. Losses, ties and audits only protect
/// the program's time, and rest on the interval alone.
class Judge {
public:
    explicit Judge(JudgeRules rules = {}) : rules_(rules) {}

    /// The CPU time of two adjacent blocks of equally many calls. A pair that no clock could have
    /// measured (not positive, or not finite) is ignored.
    void add(double champion_seconds, double challenger_seconds);

    /// Nothing while more pairs are needed. A `hurried` audit makes do with fewer.
    [[nodiscard]] std::optional<Verdict> verdict(bool hurried = false) const;

    [[nodiscard]] unsigned pairs() const { return pairs_; }
    /// The challenger's speed over the champion's, so far.
    [[nodiscard]] double ratio() const { return sums_.ratio(); }

private:
    [[nodiscard]] Verdict estimate() const;
    [[nodiscard]] bool proves_win() const;
    [[nodiscard]] double lead() const;

    JudgeRules rules_;
    unsigned pairs_ = 0;
    PairSums sums_;
    std::array<double, 18> log_wealth_{}; ///< of the gambler who stakes 2^index for each second of difference
};

} // namespace halo
