#pragma once

#include "base/clock.hpp"
#include "model/trial.hpp"
#include "race/pair_sums.hpp"

#include <optional>

namespace halo {

/// Follows a winner's speed over the original's, from a pair of measurements now and then. A pair that does
/// not fit the others puts the winner in doubt, and more are then wanted at once, until the doubt is settled.
class StandingCheck {
public:
    /// All that it knows, for a later run.
    struct Record {
        PairSums usual;
        PairSums cause; ///< the pair that raised the doubt, which must not also settle it
        PairSums fresh; ///< those since
        bool in_doubt = false;
    };

    StandingCheck() = default;
    explicit StandingCheck(const Record& record) : record_(record) {}

    /// The CPU time of the same work.
    void add(double original_seconds, double winner_seconds);
    /// The same from an audit, which judges for itself.
    void learn(double original_seconds, double winner_seconds);
    /// Something else says that the workload has changed.
    void doubt() { record_.in_doubt = true; }

    [[nodiscard]] bool in_doubt() const { return record_.in_doubt; }
    /// The winner's speed, with its interval. Nothing while there are too few pairs.
    [[nodiscard]] std::optional<Verdict> gain() const;
    [[nodiscard]] bool is_slower() const;
    /// Whether more pairs would soon make gain() much more exact.
    [[nodiscard]] bool is_learning() const;
    /// What the next pair is likely to show; `otherwise` if nothing tells.
    [[nodiscard]] double likely_speedup(double otherwise) const;
    [[nodiscard]] const Record& record() const { return record_; }

private:
    /// How far a pair lies above the usual ratio, in units of the usual scatter.
    [[nodiscard]] double surprise_of(const PairSums& pair) const;
    void keep(const PairSums& pairs);
    void settle_doubt();

    Record record_;
    double drift_ = 0; ///< a fading sum of the surprises
};

/// How often a winner is checked while it is not in doubt.
struct CheckPace {
    double cores = 0;        ///< of the program
    double max_slowdown = 0; ///< of its policy
    Seconds least{};         ///< so that all checks together fit the budget

    struct Costs {
        Seconds length{}; ///< of a pair, in the program's time
        Seconds lost{};   ///< of the program's CPU time
        Seconds own{};    ///< of halod's
    };

    /// A check that is `learning` may cost more.
    [[nodiscard]] Seconds rest_after(const Costs& pair, bool learning) const;
};

} // namespace halo
