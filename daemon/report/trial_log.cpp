#include "report/trial_log.hpp"

#include <nlohmann/json.hpp>

#include <cmath>

namespace halo {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(TrialStatus, purpose, challenger, pairs, ratio)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(TrialRecord, time, race, outcome, low, high, speedup)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Effect, knob, value, instead, state, gain, low, high)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(TrialLog::Record, trials, margin, explained, effects)

namespace {

/// A change to the Record needs a new one.
constexpr std::string_view stored_name = "journey.1";
/// Checks never end, and their findings would push out the search.
constexpr std::ptrdiff_t most_audits = 40;

bool is_audit(const TrialRecord& trial) {
    return trial.race.purpose == "audit";
}

} // namespace

TrialLog::Record& TrialLog::loaded() {
    if (!record_) {
        const std::optional<std::string> stored = store_.code(key_, stored_name);
        record_ = stored ? nlohmann::json::from_cbor(*stored).get<Record>() : Record();
    }
    return *record_;
}

void TrialLog::save() {
    std::string bytes;
    nlohmann::json::to_cbor(loaded(), bytes);
    store_.save_code(key_, stored_name, bytes);
}

void TrialLog::add(TrialRecord trial, bool had_winner) {
    Record& record = loaded();
    const double margin = std::log(trial.high / trial.race.ratio);
    // A win over an earlier winner is chained onto that one's figure, until the next audit.
    if (is_audit(trial) || (trial.outcome == "won" && !had_winner))
        record.margin = margin;
    else if (trial.outcome == "won" && record.margin != 0)
        record.margin = std::hypot(record.margin, margin);

    std::vector<TrialRecord>& trials = record.trials;
    trials.push_back(std::move(trial));
    if (std::ranges::count_if(trials, is_audit) > most_audits)
        trials.erase(std::ranges::find_if(trials, is_audit));
    if (trials.size() > most_trials)
        trials.erase(trials.begin());
    save();
}

std::vector<Effect> TrialLog::effects_of(const std::string& winner) {
    return loaded().explained == winner ? loaded().effects : std::vector<Effect>();
}

void TrialLog::set_effects(const std::string& winner, std::vector<Effect> effects) {
    loaded().explained = winner;
    loaded().effects = std::move(effects);
    save();
}

} // namespace halo
