#pragma once

#include "model/story.hpp"
#include "store/store.hpp"

namespace halo {

/// What a section keeps only to be shown: its trials, how well its speed-up is known, and what its winner's
/// knobs are worth. It is stored beside the section's code, and read when first needed.
class TrialLog {
public:
    static constexpr std::size_t most_trials = 120;

    struct Record {
        std::vector<TrialRecord> trials;
        double margin = 0; ///< half the width of the interval for the logarithm of the speed-up; 0 if unknown
        std::string explained; ///< the winner that `effects` are of
        std::vector<Effect> effects;
    };

    TrialLog(Store& store, SectionKey key) : store_(store), key_(std::move(key)) {}

    const std::vector<TrialRecord>& trials() { return loaded().trials; }
    double margin() { return loaded().margin; }
    /// `had_winner` is from before the trial.
    void add(TrialRecord trial, bool had_winner);

    /// Empty unless they were last set for this winner.
    std::vector<Effect> effects_of(const std::string& winner);
    void set_effects(const std::string& winner, std::vector<Effect> effects);

private:
    Record& loaded();
    void save();

    Store& store_;
    SectionKey key_;
    std::optional<Record> record_;
};

} // namespace halo
