// The three things that a section learns from live processes: how long its calls take, what they do, and
// which version is faster.

#include "engine/section.hpp"

#include "base/log.hpp"
#include "engine/program.hpp"
#include "tune/block_size.hpp"

#include <algorithm>

namespace halo {
namespace {

constexpr std::size_t survey_calls = 2048;
constexpr double survey_seconds = 0.5;
constexpr Seconds survey_interval = 30s;
/// A call this many times longer than the mean one is rare, and a race must last long enough to meet some.
constexpr double long_tail = 30;

constexpr double counted_seconds = 0.2;
/// In a trial that drags, this much for each function has to do.
constexpr double least_counted_seconds = 0.002;
constexpr std::size_t most_counted_functions = 25;
/// In fewer blocks, a value that changes slowly looks constant.
constexpr unsigned counted_pairs = 4;
constexpr double slowdown_of_counting = 3;

constexpr std::size_t most_racing_instances = 16;

const char* word_for(Outcome outcome) {
    return outcome == Outcome::Won ? "won" : outcome == Outcome::Lost ? "lost" : "tied";
}

} // namespace

void Section::begin(Time now, const std::string& second_arm, Trial::Plan plan, std::size_t most_instances) {
    plan.section = number_;
    plan.root = &root_;
    plan.harness = versions_.get(Versions::harness);
    plan.arms = {versions_.get(champion()), versions_.get(second_arm)};
    plan.block_calls = plan.burst ? 1 : facts_.block_calls;
    plan.block = Seconds(plan.block_calls * facts_.call_seconds);
    trial_.emplace(plan, services_, now);
    enlist(now, most_instances);
}

void Section::enlist(Time now, std::size_t most_instances) {
    for (const auto& instance : program_.ready_instances(now, most_instances))
        if (trial_->enlist(instance, now))
            expose(*instance, trial_->second_arm(), true);
}

bool Section::start_trial(Time now) {
    if (!program_.heat().is_warm(root_) || (!refusal_.empty() && !has_winner()) ||
        !versions_.has(Versions::harness))
        return false;
    const std::optional<Race> race = tuner_ && counter_name_.empty() ? tuner_->next_race(now) : std::nullopt;
    const bool ablates = !race && may_ablate() && !journey_.ablation->variant().empty();
    if (!race && !ablates && counter_name_.empty())
        return false;

    if (now >= next_survey_) {
        if (race)
            tuner_->abandoned(*race);
        purpose_ = Survey();
        begin(now, champion(), {.feared_slowdown = 0, .burst = survey_calls / 2}, 1);
        if (const auto instance = trial_->first_instance(); instance && !profiled() && !has_winner())
            learner_.start_counters(instance->process().pid);
    } else if (ablates) {
        // As in an audit, it is the ratio that is wanted, and the variant may be as slow as the original.
        purpose_ = Racing{{champion(), journey_.ablation->variant()},
                          Bakeoff({.audit = true, .min_seconds = least_race_seconds_}),
                          true};
        begin(now, journey_.ablation->variant(), {.feared_slowdown = speedup(), .warms_up = true},
              most_racing_instances);
    } else if (!race) {
        purpose_ = Counting();
        begin(now, counter_name_, {.feared_slowdown = slowdown_of_counting * speedup()}, 1);
    } else if (versions_.has(race->challenger)) {
        purpose_ = Racing{*race, Bakeoff({.audit = race->audit, .min_seconds = least_race_seconds_})};
        begin(now, race->challenger, {.feared_slowdown = race->audit ? speedup() - 1 : 1, .warms_up = true},
              most_racing_instances);
    } else {
        tuner_->unavailable(race->challenger);
    }
    return in_trial();
}

bool Section::advance(Survey& survey, std::span<const Trial::Pair> pairs, Time now) {
    for (const auto& [seconds, first] : pairs) {
        survey.calls.insert(survey.calls.end(), {seconds[first], seconds[first ^ 1]});
        survey.seconds += seconds[0] + seconds[1];
    }
    const bool cut_short = (trial_->deserted(now) || trial_->drags(now)) && !survey.calls.empty();
    if (survey.calls.size() < survey_calls && survey.seconds < survey_seconds && !cut_short)
        return false;
    facts_.block_calls = block_size(survey.calls);
    facts_.call_seconds = survey.seconds / static_cast<double>(survey.calls.size());
    if (std::ranges::max(survey.calls) > std::max(long_tail * facts_.call_seconds, 1e-3))
        least_race_seconds_ = 1;
    next_survey_ = now + survey_interval;
    log::debug("{}: calls take {:.1f} us; {} make a block", title(), 1e6 * facts_.call_seconds,
               facts_.block_calls);
    return true;
}

bool Section::advance(Counting& counting, std::span<const Trial::Pair> pairs, Time now) {
    for (const Trial::Pair& pair : pairs) {
        ++counting.pairs;
        counting.covered += pair.seconds[0] * speedup();
    }
    const double least = least_counted_seconds * std::min(counter_members_.size(), most_counted_functions);
    const bool enough = (counting.pairs >= counted_pairs &&
                         counting.covered >= (trial_->drags(now) ? least : counted_seconds)) ||
                        counting.covered >= counted_pairs * counted_seconds;
    // The counters end with their process, so a short-lived one is read as it goes.
    const auto instance = trial_->first_instance();
    if (instance && (enough || (!pairs.empty() && now >= counting.next_read))) {
        counting.next_read = now + 100ms;
        instance->attempt(now, [&] {
            std::string counters =
                instance->memory().read(instance->placement(number_, counter_name_)->counters,
                                        versions_.get(counter_name_).image->counters_size);
            instance->check_user();
            if ((enough || counting.profile.members.empty()) && finds_secrets(*instance))
                return;
            counting.profile = {counter_members_, instance->bias(), std::move(counters)};
        });
        if (counter_name_.empty())
            return true;
    }
    if (counting.profile.members.empty() || !(enough || trial_->deserted(now)))
        return false;
    facts_.profile = std::move(counting.profile);
    counter_name_.clear();
    return true;
}

bool Section::advance(Racing& racing, std::span<const Trial::Pair> pairs, Time now) {
    for (const Trial::Pair& pair : pairs) {
        racing.bakeoff.add(pair.seconds[0], pair.seconds[1]);
        racing.seconds = {racing.seconds[0] + pair.seconds[0], racing.seconds[1] + pair.seconds[1]};
        ++racing.pairs;
    }
    const std::optional<Verdict> verdict = racing.bakeoff.verdict(trial_->drags(now));
    if (!verdict)
        return false;
    if (racing.ablates) {
        journey_.ablation->raced(*verdict);
        journey_.save_effects();
        return true;
    }
    const bool was_converged = tuner_->converged();
    const RaceStatus race = status_of(racing);
    tuner_->raced(racing.race, *verdict, now);
    learner_.share(facts_, tuner_->history());
    save();
    log::debug("{}: {} {} at {:.3f} ({:.3f} to {:.3f}) in {} pairs", title(),
               racing.race.audit ? "the original" : racing.race.challenger.substr(0, 8),
               word_for(verdict->outcome), verdict->ratio, verdict->low, verdict->high, verdict->pairs);
    journey_.add({since_epoch(now), race, word_for(verdict->outcome), verdict->low, verdict->high, speedup()},
                 !racing.race.champion.empty());
    if (!was_converged && tuner_->converged())
        log::info("{}: converged at {:.2f}x after {} trials", title(), speedup(), tuner_->trials());
    return true;
}

void Section::step_trial(Time now) {
    // A race goes on in the program's next run, or none would ever end in a short job.
    const bool racing = std::holds_alternative<Racing>(purpose_);
    if (racing && !trial_->first_instance())
        enlist(now, most_racing_instances);
    const std::vector<Trial::Pair> pairs = trial_->step(now);
    // The second arm did as much work as the winner's, and whatever more it took counts as lost.
    if (!std::holds_alternative<Survey>(purpose_))
        for (const Trial::Pair& pair : pairs)
            services_.saved += Seconds(pair.seconds[0] * (speedup() - 1));
    if (std::visit([&](auto& purpose) { return advance(purpose, pairs, now); }, purpose_)) {
        end_trial();
        if (!racing)
            save();
    } else if (racing ? trial_->stalled(now) : trial_->deserted(now)) {
        // If the process is still there, its calls may have grown too rare for blocks of this size.
        if (trial_->first_instance())
            next_survey_ = {};
        abandon_trial();
    }
}

void Section::abandon_trial() {
    if (const auto* racing = trial_ ? std::get_if<Racing>(&purpose_) : nullptr)
        tuner_->abandoned(racing->race);
    end_trial();
}

void Section::end_trial() {
    trial_.reset();
    learner_.stop_counters();
    release_code();
    program_.redeploy();
}

} // namespace halo
