#include "race/comparison.hpp"

namespace halo {
namespace {

/// Long enough to meet some of the rare, long calls.
constexpr double least_seconds_with_long_tail = 1;

} // namespace

// As in an audit, an ablation wants the ratio, and its variant may be as slow as the original.
Comparison::Comparison(Trial trial, bool ablates, bool has_long_tail)
    : trial_(std::move(trial)), ablates_(ablates),
      judge_({.audit = trial_.audit || ablates,
              .min_seconds = has_long_tail ? least_seconds_with_long_tail : JudgeRules().min_seconds}) {}

double Comparison::feared_slowdown(double speedup) const {
    return ablates_ ? speedup : trial_.audit ? speedup - 1 : 1;
}

std::optional<Verdict> Comparison::add(std::span<const BlockPair> pairs, bool hurried) {
    for (const BlockPair& pair : pairs)
        judge_.add(pair.seconds[0], pair.seconds[1]);
    return judge_.verdict(hurried);
}

TrialStatus Comparison::status(const std::string& challenger) const {
    return {.purpose = ablates_       ? "ablation"
                       : trial_.audit ? "audit"
                                      : "challenge",
            .challenger = trial_.audit ? "the original" : challenger,
            .pairs = judge_.pairs(),
            .ratio = judge_.ratio()};
}

} // namespace halo
