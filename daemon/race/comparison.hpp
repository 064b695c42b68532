#pragma once

#include "model/status.hpp"
#include "race/judge.hpp"

#include <span>

namespace halo {

/// A trial that is under way, under the rules that its purpose calls for.
class Comparison {
public:
    /// If it `ablates`, the challenger is the winner less one of its knobs. A section `has_long_tail` if a
    /// few of its calls are far longer than the rest.
    Comparison(Trial trial, bool ablates, bool has_long_tail);

    [[nodiscard]] const Trial& trial() const { return trial_; }
    [[nodiscard]] bool ablates() const { return ablates_; }
    /// See Turns::Plan. `speedup` is the champion's.
    [[nodiscard]] double feared_slowdown(double speedup) const;

    /// Nothing while more pairs are needed. A `hurried` audit makes do with fewer.
    std::optional<Verdict> add(std::span<const BlockPair> pairs, bool hurried);
    /// `challenger` describes that version.
    [[nodiscard]] TrialStatus status(const std::string& challenger) const;

private:
    Trial trial_;
    bool ablates_;
    Judge judge_;
};

} // namespace halo
