#include "search/tuner.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace halo {
namespace {

constexpr std::size_t max_waiting = 2;
constexpr std::size_t max_contenders = 3;
constexpr unsigned max_challenges = 2; // for each challenger
constexpr double contender_lead = 1.01;

constexpr double max_fruitless_trials = 20;
constexpr double max_fruitless_seconds = 45;
constexpr double untried_compile = 0.25; // what a duplicate or a failure counts for
constexpr double foreign_trial = 0.7;    // and one that another host made
constexpr double real_gain = 1.03;
constexpr double large_step = 1.25;

// The bandit's constants are those of the thesis, §6.1 and §6.4.
constexpr double learning_rate = 0.1;
constexpr double exploration = 0.1;
constexpr double retry_bias = 1.0 / 3;
constexpr Seconds pause_length = 200ms;

/// This many versions are tried before an audit may hold them up.
constexpr std::size_t unaudited_versions = 6;
constexpr char banned_reason[] = "it is banned";

} // namespace

Tuner::Tuner(TunerOptions options, Time now, History history)
    : options_(std::move(options)), history_(std::move(history)),
      // With the same seed, each of many short runs would draw what the one before drew.
      random_(options_.seed + history_.trials + history_.generation.attempts.size()),
      // A short run must not be spent in a pause.
      pause_end_(now) {}

std::optional<Configuration> Tuner::next_compile(Time /*now*/) {
    if (!searching() || compiling_.size() + waiting().size() >= max_waiting)
        return std::nullopt;
    // In a fleet, the others go on while this host runs a trial, and may leave it nothing to try.
    if (!pool_.empty() && has_pending())
        return std::nullopt;
    // The running compiles may use up the patience that is left.
    if (!compiling_.empty() &&
        compiling_.size() * typical_compile_seconds() >= patience() * max_fruitless_seconds)
        return std::nullopt;

    std::optional<Configuration> next = next_duty();
    const bool explores = !held_ && is_hopeful();
    if (!next && explores)
        next = next_opening();
    if (!next && explores)
        next = next_experiment();

    if (next)
        compiling_.insert(*next);
    else if (!has_pending())
        history_.generation.exhausted = true;
    return next;
}

void Tuner::compiled(const Configuration& configuration, const std::string& hash, double cpu_seconds) {
    if (!record({configuration, hash, ""}, cpu_seconds))
        return;
    if (is_banned(configuration) || history_.generation.banned_code.contains(hash))
        return ban_code(hash);
    const auto [version, fresh] = history_.generation.versions.try_emplace(hash);
    version->second.available = true;
    if (!fresh)
        history_.generation.fruitless_trials += untried_compile;
}

void Tuner::ban_code(const std::string& hash) {
    Generation& generation = history_.generation;
    generation.banned_code.insert(hash);
    for (Attempt& attempt : generation.attempts)
        if (attempt.hash == hash)
            attempt = {attempt.configuration, "", banned_reason};
    if (trial_ && (trial_->champion == hash || trial_->challenger == hash))
        trial_.reset();
    if (hash == champion())
        crown("");
    generation.versions.erase(hash);
}

void Tuner::failed(const Configuration& configuration, const std::string& reason, double cpu_seconds) {
    if (record({configuration, "", reason}, cpu_seconds))
        history_.generation.fruitless_trials += untried_compile;
}

void Tuner::cancelled(const Configuration& configuration) {
    compiling_.erase(configuration);
}

std::optional<Trial> Tuner::next_trial(Time now) {
    if (trial_)
        return std::nullopt;
    if (audit_due())
        return trial_ = Trial{champion(), "", true};
    if (wants_profile() || (pause_end_ && now < *pause_end_))
        return std::nullopt;

    const std::vector<std::string> fresh = waiting();
    const std::vector<std::string> retries = contenders();
    std::vector<Action> actions;
    if (!fresh.empty())
        actions.push_back(Experiment);
    if (!retries.empty())
        actions.push_back(Retry);
    if (actions.empty())
        return std::nullopt;
    // Most experiments fail, so an unchecked bandit would soon do nothing but pause. Resting is what
    // convergence is for, and the Allowance bounds the cost until then.
    if (!pause_end_ && strategy().adapts() && !next_duty() && !next_opening())
        actions.push_back(Pause);

    const Action action = choose(actions);
    if (action == Pause) {
        pause_end_ = now + pause_length;
        reward(Pause, 0);
        return std::nullopt;
    }
    pause_end_.reset();
    if (action == Experiment)
        return trial_ = Trial{champion(), fresh.front()};
    const std::size_t rank = std::geometric_distribution<std::size_t>(retry_bias)(random_);
    return trial_ = Trial{champion(), retries[rank % retries.size()]};
}

void Tuner::judged(const Trial& trial, const Verdict& verdict) {
    if (trial_ != trial)
        return;
    ++history_.trials;
    if (trial.audit)
        judge_audit(verdict);
    else
        judge_challenge(trial.challenger, verdict);
    trial_.reset();
}

void Tuner::abandoned(const Trial& trial) {
    if (trial_ == trial)
        trial_.reset();
}

void Tuner::unavailable(const std::string& hash) {
    Generation& generation = history_.generation;
    const auto version = generation.versions.find(hash);
    if (version == generation.versions.end())
        return;
    if (trial_ && (trial_->champion == hash || trial_->challenger == hash))
        trial_.reset();
    if (hash != champion() && version->second.races > 0) {
        version->second.available = false;
        return;
    }

    // Forgetting it lets it be compiled and tried again.
    std::erase_if(generation.attempts, [&](const Attempt& attempt) { return attempt.hash == hash; });
    generation.exhausted = false;
    const bool was_champion = hash == champion();
    generation.versions.erase(version);
    if (was_champion) {
        if (Configuration again = canonical(configuration(), options_.space);
            !taken(generation).contains(again))
            generation.favourite = std::move(again);
        generation.proven_speedup = 1;
        crown("");
    }
}

void Tuner::rule(Ruling ruling) {
    const std::vector<Finding> findings = findings_of(history_);
    history_.ruling = std::move(ruling);
    const std::optional<Configuration>& pinned = history_.ruling.pinned;
    const auto is_allowed = [&](const Configuration& each) {
        return !is_banned(each) && (!pinned || each == *pinned || each == canonical(*pinned, options_.space));
    };
    if (!champion().empty() && !is_allowed(configuration()))
        crown("");
    const auto best = std::ranges::find_if(findings, is_allowed, &Finding::configuration);
    history_.generation.favourite =
        best == findings.end() ? std::nullopt : std::optional(best->configuration);
    const bool was_stale = wants_profile();
    reprofiled(options_.space, options_.openings);
    history_.generation.stale = was_stale;
}

bool Tuner::is_banned(const Configuration& configuration) const {
    return std::ranges::any_of(history_.ruling.banned, [&](const Configuration& each) {
        return configuration == each || configuration == canonical(each, options_.space);
    });
}

void Tuner::reprofiled(KnobSpace space, std::vector<Configuration> openings) {
    options_.space = std::move(space);
    options_.openings = std::move(openings);
    Generation next{.favourite = history_.generation.favourite};
    if (!champion().empty()) {
        next.favourite = configuration();
        next.versions[champion()] = {.speedup = speedup(), .races = max_challenges};
    }
    if (next.favourite)
        next.favourite = canonical(*next.favourite, options_.space);
    history_.generation = std::move(next);
    ++history_.generations;
    pool_ = {};
    compiling_.clear();
    trial_.reset();
    pause_end_.reset();
}

bool Tuner::may_doubt_profile() const {
    return !wants_profile() && !strategy().compiles_once() && !history_.ruling.pinned &&
           !champion().empty() &&
           std::ranges::count(history_.generation.attempts, champion(), &Attempt::hash) != 0;
}

double Tuner::speedup() const {
    return champion().empty() ? 1 : history_.generation.versions.at(champion()).speedup;
}

bool Tuner::converged() const {
    return !wants_profile() && !has_work() && history_.audited;
}

std::set<std::string> Tuner::wanted() const {
    std::set<std::string> hashes{champion(), trial_ ? trial_->challenger : ""};
    for (const std::vector<std::string>& more : {waiting(), contenders()})
        hashes.insert(more.begin(), more.end());
    hashes.erase("");
    return hashes;
}

/// A prior, not a measurement: the first compile brings most of the gain, and each later one less.
double Tuner::likely_share() const {
    constexpr double at_least = 0.01;
    if (wants_profile())
        return 1;
    if (!has_work())
        return 0;
    const double compiled = history_.generation.versions.size();
    return std::max(at_least, patience() / std::pow(1 + compiled, 2));
}

double Tuner::typical_compile_seconds() const {
    return history_.typical_compile_seconds > 0 ? history_.typical_compile_seconds : 1;
}

/// Falls from 1 to 0 with each fruitless effort, and faster once the search has taken a minute.
double Tuner::patience() const {
    const Generation& generation = history_.generation;
    const double spent = generation.compile_seconds + generation.race_seconds;
    const double vigour = std::clamp(1 - (spent - 60) / 70, 0.15, 1.0);
    const double spared = foreign_trial * pool_.spared(generation);
    return std::max(0.0, vigour - std::max((generation.fruitless_trials + spared) / max_fruitless_trials,
                                           generation.fruitless_seconds / max_fruitless_seconds));
}

bool Tuner::is_hopeful() const {
    const Generation& generation = history_.generation;
    if (generation.exhausted || history_.ruling.pinned)
        return false;
    return strategy().compiles_once() ? generation.attempts.empty() : patience() > 0;
}

bool Tuner::searching() const {
    return !wants_profile() && (next_duty() || (!held_ && is_hopeful()));
}

bool Tuner::has_work() const {
    return searching() || has_pending() || !contenders().empty();
}

/// Whether some configuration has been handed out and still lacks its verdict.
bool Tuner::has_pending() const {
    return !compiling_.empty() || (trial_ && !trial_->audit) || !waiting().empty();
}

bool Tuner::audit_due() const {
    if (champion().empty())
        return false;
    // A win stops on a lucky streak, so each link of a chain overstates its gain.
    const bool drifted =
        history_.generation.versions.size() > unaudited_versions &&
        (history_.audited_speedup == 1 || speedup() >= large_step * history_.audited_speedup);
    return !history_.audited && (drifted || !has_work());
}

/// The versions that have yet to start their first trial, oldest first.
std::vector<std::string> Tuner::waiting() const {
    std::vector<std::string> hashes;
    for (const Attempt& attempt : history_.generation.attempts) {
        const std::string& hash = attempt.hash;
        if (!hash.empty() && history_.generation.versions.at(hash).races == 0 &&
            !(trial_ && trial_->challenger == hash) && std::ranges::count(hashes, hash) == 0)
            hashes.push_back(hash);
    }
    return hashes;
}

/// The versions that look better than the champion but have not proved it, best first.
std::vector<std::string> Tuner::contenders() const {
    std::vector<std::string> hashes;
    if (!strategy().adapts())
        return hashes;
    const auto& versions = history_.generation.versions;
    for (const auto& [hash, version] : versions)
        if (version.available && version.races > 0 && version.races < max_challenges &&
            version.speedup >= contender_lead * speedup())
            hashes.push_back(hash);
    std::ranges::sort(hashes, std::greater{}, [&](const auto& hash) { return versions.at(hash).speedup; });
    hashes.resize(std::min(hashes.size(), max_contenders));
    return hashes;
}

std::set<Configuration> Tuner::taken(const Generation& generation) const {
    std::set<Configuration> configurations = compiling_;
    for (const Attempt& attempt : generation.attempts)
        configurations.insert(attempt.configuration);
    return configurations;
}

/// What is tried even when patience has run out.
std::optional<Configuration> Tuner::next_duty() const {
    const Generation& generation = history_.generation;
    if (const std::optional<Configuration>& pinned = history_.ruling.pinned)
        return champion().empty() ? first_untried({canonical(*pinned, options_.space)}) : std::nullopt;
    // These never run, but tell which code must not.
    std::vector<Configuration> duties(history_.ruling.banned.size());
    std::ranges::transform(history_.ruling.banned, duties.begin(),
                           [&](const Configuration& each) { return canonical(each, options_.space); });
    if (generation.favourite)
        duties.push_back(*generation.favourite);
    for (const Configuration& each : options_.first)
        duties.push_back(canonical(each, options_.space));
    // While the search goes on, a small lead of the others is not worth a trial: a larger one may follow.
    const bool last_call = !pool_.empty() && (generation.exhausted || patience() == 0);
    if (auto hint = pool_.hint(generation, last_call || generation.attempts.empty() ? real_gain : large_step))
        duties.push_back(std::move(*hint));
    if (last_call)
        std::ranges::copy(pool_.share_of(options_.openings, generation, true), std::back_inserter(duties));
    return first_untried(duties);
}

std::optional<Configuration> Tuner::next_opening() const {
    if (strategy().compiles_once() && !taken(history_.generation).empty())
        return std::nullopt;
    return first_untried(pool_.share_of(options_.openings, history_.generation, false));
}

std::optional<Configuration> Tuner::first_untried(const std::vector<Configuration>& candidates) const {
    for (const Configuration& each : candidates)
        if (!compiling_.contains(each) &&
            std::ranges::count(history_.generation.attempts, each, &Attempt::configuration) == 0)
            return each;
    return std::nullopt;
}

std::optional<Configuration> Tuner::next_experiment() {
    const Generation evidence = pool_.merged_with(history_.generation);
    return strategy().propose(
        {options_.space, options_.openings, evidence, taken(evidence), options_.surrogate}, random_);
}

/// False if the compile was not asked for.
bool Tuner::record(Attempt attempt, double cpu_seconds) {
    if (compiling_.erase(attempt.configuration) == 0)
        return false;
    Generation& generation = history_.generation;
    generation.compile_seconds += cpu_seconds;
    generation.fruitless_seconds += cpu_seconds;
    double& typical = history_.typical_compile_seconds;
    typical = typical > 0 ? std::lerp(typical, cpu_seconds, 0.25) : cpu_seconds;
    if (generation.favourite == attempt.configuration)
        generation.favourite.reset();
    generation.attempts.push_back(std::move(attempt));
    return true;
}

Tuner::Action Tuner::choose(const std::vector<Action>& actions) {
    if (chance(exploration, random_))
        return actions[below(actions.size(), random_)];
    return std::ranges::max(actions, {}, [&](Action action) { return history_.generation.rewards[action]; });
}

void Tuner::reward(Action action, double value) {
    double& expected = history_.generation.rewards[action];
    expected = std::lerp(expected, value, learning_rate);
}

void Tuner::judge_challenge(const std::string& challenger, const Verdict& verdict) {
    Generation& generation = history_.generation;
    VersionRecord& version = generation.versions.at(challenger);
    const bool won = verdict.outcome == Outcome::Won;
    reward(version.races == 0 ? Experiment : Retry, won ? 1 : verdict.outcome == Outcome::Tie ? -0.5 : -1);
    version.speedup = speedup() * verdict.ratio;
    ++version.races;
    generation.race_seconds += verdict.seconds;
    if (!won) {
        ++generation.fruitless_trials;
        return;
    }

    // A string of marginal wins must not keep the search going for ever.
    const double remembered = verdict.ratio >= real_gain ? 0 : 0.5;
    generation.fruitless_trials *= remembered;
    generation.fruitless_seconds *= remembered;
    if (champion().empty()) {
        generation.proven_speedup = std::max(generation.proven_speedup, verdict.low);
        version.audited = verdict.low;
    }
    crown(challenger);
}

void Tuner::remeasured(const Verdict& verdict) {
    judge_audit(verdict);
    history_.trials += champion().empty();
}

void Tuner::judge_audit(const Verdict& verdict) {
    Generation& generation = history_.generation;
    const double believed = speedup();
    const double measured = 1 / verdict.ratio;
    const double at_most = 1 / verdict.low;
    const bool settled = converged();

    // The others were measured against champions, so their figures share this one's error.
    for (auto& [hash, version] : generation.versions) {
        version.speedup *= measured / believed;
        // A former champion that did better against the original gets one more try.
        if (hash == champion()) {
            version.audited = 1 / verdict.high;
        } else if (version.audited > real_gain * measured) {
            version.speedup = std::exchange(version.audited, 0);
            version.races = max_challenges - 1;
        }
    }
    history_.audited_speedup = measured;
    history_.audited = true;

    const bool slower = verdict.outcome == Outcome::Won || (measured < 1 && at_most < believed);
    const bool faded = std::log(at_most) < 0.6 * std::log(generation.proven_speedup) &&
                       at_most * real_gain < generation.proven_speedup;
    if (!strategy().compiles_once() && ((faded && !history_.ruling.pinned) || (slower && settled)))
        generation.stale = true;
    generation.proven_speedup = std::max(generation.proven_speedup, 1 / verdict.high);
    if (slower) {
        if (generation.stale)
            generation.favourite = configuration();
        generation.proven_speedup = 1;
        crown("");
    }
}

void Tuner::crown(const std::string& hash) {
    history_.champion = hash;
    history_.audited = hash.empty();
    if (hash.empty()) {
        history_.champion_configuration = {};
        history_.audited_speedup = 1;
        return;
    }
    history_.champion_configuration =
        std::ranges::find(history_.generation.attempts, hash, &Attempt::hash)->configuration;
}

} // namespace halo
