#pragma once

#include "base/clock.hpp"
#include "model/status.hpp"
#include "race/judge.hpp"

#include <vector>

namespace halo {

/// The comparison of an image with the original code, which may span many runs of a program. Ratios are the
/// image's speed over the original's.
class ImageTrial {
public:
    /// `speedup` is that of the code that is in.
    explicit ImageTrial(double speedup) : speedup_(speedup) {}

    /// What the next pair is likely to show.
    [[nodiscard]] double likely_speedup() const;

    /// Both return nothing while more pairs are needed.
    std::optional<Verdict> add(const BlockPair& pair);
    /// The program has been at work for this much longer. A trial that gets no pairs for long ends in a tie.
    std::optional<Verdict> wait(Seconds time);

    [[nodiscard]] TrialStatus status() const;
    /// A verdict as a section's trial gives it: on the challenger, against the code that is in.
    [[nodiscard]] Verdict against_incumbent(Verdict verdict) const;

private:
    double speedup_;
    std::vector<BlockPair> pairs_;
    Judge judge_; ///< of those
    Seconds without_pair_{};
};

} // namespace halo
