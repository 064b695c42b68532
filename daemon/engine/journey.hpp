#pragma once

#include "store/store.hpp"
#include "tune/ablation.hpp"

namespace halo {

/// What a section keeps only to be shown: its trials, how well its speed-up is known, and what its winner's
/// knobs are worth. It is stored beside the section's code, and read when first needed.
class Journey {
public:
    static constexpr std::size_t most_trials = 120;

    struct Record {
        std::vector<TrialRecord> trials;
        double margin = 0; ///< half the width of the interval for the logarithm of the speed-up; 0 if unknown
        std::string explained; ///< the winner that `effects` are of
        std::vector<Effect> effects;
    };

    Journey(Store& store, SectionKey key) : store_(store), key_(std::move(key)) {}

    const Record& record() { return loaded(); }
    /// `had_winner` is from before the trial.
    void add(TrialRecord trial, bool had_winner);

    /// Starts an ablation of this winner, or goes on with the stored one.
    void explain(const std::string& winner, const Configuration& configuration, const KnobSpace& space);
    /// Stores what the ablation has found.
    void save_effects();

    std::optional<Ablation> ablation;

private:
    Record& loaded();
    void save();

    Store& store_;
    SectionKey key_;
    std::optional<Record> record_;
};

} // namespace halo
