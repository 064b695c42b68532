#pragma once

#include <array>
#include <optional>

namespace halo {

/// For the challenger.
enum class Outcome { Won, Lost, Tie };

struct Verdict {
    Outcome outcome = Outcome::Tie;
    double ratio = 1; ///< the champion's total time over the challenger's: above 1, the challenger is faster
    double low = 1;   ///< with `high`, a 90% interval for `ratio`
    double high = 1;
    unsigned pairs = 0;
    double seconds = 0; ///< measured, in both versions
};

struct BakeoffRules {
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
/// bakeoffs, whatever the noise and however often verdict() is asked. Losses, ties and audits only protect
/// the program's time, and rest on the interval alone.
class Bakeoff {
public:
    explicit Bakeoff(BakeoffRules rules = {}) : rules_(rules) {}

    /// The CPU time of two adjacent blocks of equally many calls. A pair that no clock could have
    /// measured (not positive, or not finite) is ignored.
    void add(double champion_seconds, double challenger_seconds);

    /// Nothing while more pairs are needed. A `hurried` audit makes do with fewer.
    [[nodiscard]] std::optional<Verdict> verdict(bool hurried = false) const;

private:
    [[nodiscard]] Verdict estimate() const;
    [[nodiscard]] bool proves_win() const;
    [[nodiscard]] double lead() const;

    BakeoffRules rules_;
    unsigned pairs_ = 0;
    double champion_ = 0;
    double challenger_ = 0;
    double champion_squares_ = 0;
    double challenger_squares_ = 0;
    double products_ = 0;
    std::array<double, 18> log_wealth_{}; ///< of the gambler who stakes 2^index for each second of difference
};

} // namespace halo
