#include "engine/section.hpp"

#include "base/log.hpp"
#include "deploy/install.hpp"
#include "model/configuration_text.hpp"
#include "search/learn/surrogate.hpp"
#include "select/section_choice.hpp"

#include <random>

namespace halo {
namespace {

/// With no winner, no check can notice a change of workload.
constexpr Seconds fresh_look_interval = 30min;
constexpr unsigned compiles_to_resume = 4;
constexpr std::size_t most_watched_instances = 4;

} // namespace

Section::Section(Workload& workload, unsigned number, Parts parts, History history, Time now)
    : workload_(workload), root_{number, workload.catalog().at(parts.profiler.facts().root)},
      parts_(std::move(parts)), last_job_(now), check_(workload, parts_.timer, books()), progressed_(now),
      searched_(now) {
    if (parts_.profiler.is_complete() || history.trials != 0)
        start_search(std::move(history), now);
    // Only the worker that laid the counters out can read them. The winner is compiled again from new ones.
    const std::string& build = parts_.versions.build();
    if (std::exchange(parts_.profiler.facts().build, build) != build)
        parts_.profiler.restart();
    enter(parts_.profiler.is_complete() ? Phase::Searching : Phase::Instrumenting);
    follow_ruling();
    follow_search();
}

void Section::enter(Phase phase) {
    phase_ = phase;
    const Seconds call(facts().call_seconds);
    workload_.post(root_.number, {root_.record, phase_, call != 0s && call < tolerable_call});
}

void Section::follow_search() {
    const std::string winner = tuner_ ? tuner_->champion() : "";
    const bool is_threaded = workload_.settings().threads > 1 && parts_.versions.has(winner) &&
                             parts_.versions.get(winner).shares_loops();
    books().follow(winner, is_threaded ? workload_.settings().threads : 1);
    if (is_searched())
        enter(tuner_->converged() ? Phase::Settled : Phase::Searching);
}

void Section::start_search(History history, Time now) {
    tuner_.emplace(TunerOptions{.strategy = workload_.settings().strategy,
                                .space = space(),
                                .first = workload_.settings().first,
                                .openings = facts().openings,
                                .surrogate = predict_log_speedups,
                                .seed = std::random_device()()},
                   now, std::move(history));
    if (!parts_.versions.has(champion()))
        tuner_->unavailable(champion());
}

std::optional<Configuration> Section::stored_winner() const {
    return tuner_ && !tuner_->champion().empty() ? std::optional(tuner_->configuration()) : std::nullopt;
}

void Section::follow_ruling() {
    ruling_ = parts_.ruling();
    const std::string earlier = champion();
    if (tuner_ && !workload_.is_approved_only() && tuner_->history().ruling != ruling_) {
        check_.stop();
        abandon_experiment();
        tuner_->rule(ruling_);
        follow_search();
        save();
    }
    // A host that makes no experiments could never win back what it dropped.
    is_withheld_ =
        workload_.is_approved_only() && stored_winner() && !workload_.may_run(*stored_winner(), ruling_);
    if (champion() == earlier)
        return;
    parts_.report.lost_winner(SectionReport::Loss::RuledOut);
    workload_.redeploy();
}

Outlook Section::outlook(Time now) const {
    const Claim next = claim(now);
    Outlook outlook = workload_.outlook(now);
    outlook.share = workload_.heat().own_share_of(root(), workload_.roots());
    outlook.speedup = speedup();
    outlook.first_gain = first_gain(facts());
    outlook.next_gain = next.expected_gain;
    outlook.cost = next.cost;
    return outlook;
}

bool Section::affords(unsigned compiles, Time now) const {
    const Account& account = parts_.report.books().account();
    Outlook next = outlook(now);
    const bool is_worthwhile = account.is_worthwhile(next);
    next.cost *= compiles;
    return is_worthwhile && account.has_credit(next);
}

void Section::consult_account(Time now) {
    if (!is_searched() || !workload_.hot() || !workload_.heat().has_settled())
        return;
    has_consulted_account_ = true;
    // A profile is never wasted for want of one compile.
    tuner_->hold(!tuner_->history().generation.attempts.empty() &&
                 !affords(phase_ == Phase::Settled ? compiles_to_resume : 1, now));
    follow_search();
}

bool Section::finds_secrets(const Instance& instance) {
    if (!parts_.profiler.finds_secrets(instance.process().pid, workload_.settings()))
        return false;
    log::info("{}: takes no run-time constants, since the process has locked or undumpable memory", title());
    enter(Phase::Instrumenting);
    return true;
}

void Section::consult_fleet() {
    if (const std::optional<Advice> advice = parts_.learner.consult(); advice && is_searched())
        tuner_->advise(*advice);
}

void Section::save() {
    const SectionNames& names = parts_.report.names();
    parts_.store.save({.key = names.key,
                       .exe = names.exe,
                       .root_name = names.root,
                       .history = tuner_ ? tuner_->history() : History(),
                       .profile = encode(facts())});
    books().save();
}

bool Section::deploy(Instance& instance) {
    bool done = true;
    // One experiment may follow another at once, and then the harness runs the new winner.
    if (!turns_ || !turns_->includes(instance)) {
        const Version winner = parts_.versions.get(champion());
        if (winner.image) {
            instance.place(root_, winner);
            note_given(instance, winner.name, false);
        } else {
            instance.given_code().end_trial(parts_.report.id());
        }
        const bool has_harness = winner.image && parts_.versions.has(Versions::harness);
        done = check_.includes(instance) ||
               install(instance, root_, winner,
                       has_harness ? parts_.versions.get(Versions::harness) : Version());
    }
    parts_.report.installed(instance.process().pid, state());
    return done;
}

void Section::note_given(Instance& instance, const std::string& version, bool on_trial) const {
    const Placement* placed = instance.placement(root_, version);
    instance.given_code().note({.section = parts_.report.id(),
                                .root = parts_.report.names().root,
                                .configuration = describe_version(version),
                                .range = placed ? AddressRange{placed->start, placed->end} : AddressRange(),
                                .on_trial = on_trial});
}

void Section::inherited_by(Instance& instance) {
    note_given(instance, champion(), false);
    parts_.report.inherited(champion());
}

void Section::taken_from(pid_t pid, std::string_view cause, bool was_last) {
    parts_.report.taken_from(pid, cause, was_last, state());
}

void Section::follow_libraries() {
    log::info("{}: a library has changed; profiling again", title());
    check_.stop();
    abandon_experiment();
    parts_.profiler.forget_libraries();
    if (has_winner())
        tuner_->unavailable(champion());
    parts_.report.lost_winner(SectionReport::Loss::Outdated);
    enter(Phase::Instrumenting);
}

void Section::watch(Time now) {
    const Seconds interval = now - std::exchange(last_watch_, now);
    if (work_ == Work::None && phase_ != Phase::Declined && workload_.has_outlived(facts().libraries))
        follow_libraries();
    // A pause is no stall.
    if (is_at_rest(phase_) || !is_warm() || !workload_.hot() || work_ != Work::None ||
        interval > stalled_after / 10)
        progressed_ = now;
    consult_account(now);
    if (!is_at_rest(phase_)) {
        searched_ = now;
        if (is_warm())
            consult_fleet();
        follow_search();
    }
    if (!is_searched())
        return;
    if (!turns_ && work_ == Work::None &&
        (tuner_->wants_profile() || (!has_winner() && now > searched_ + fresh_look_interval && is_warm() &&
                                     affords(compiles_to_resume, now)))) {
        log::info("{}: the workload may have changed; profiling again", title());
        parts_.profiler.restart();
        enter(Phase::Instrumenting);
    }
    if (!has_winner())
        return;
    if (wants_ablation_)
        explain(now);

    std::uint64_t misses = 0;
    for (const auto& instance : workload_.ready_instances(now, most_watched_instances))
        instance->attempt(now, [&] { misses += take_misses(*instance, root_, champion()); });
    const double misses_per_second = static_cast<double>(misses) / interval.count();
    if (tuner_->may_doubt_profile() &&
        misses_.refutes_profile(misses_per_second, facts().call_seconds * speedup())) {
        log::info("{}: a run-time constant fails in many calls", title());
        tuner_->doubt_profile();
    }
    if (misses_.is_news(champion(), misses_per_second)) {
        parts_.profiler.doubt_timing();
        books().doubt();
        check_.put_off(now);
    }
}

void Section::explain(Time now) {
    wants_ablation_ = !has_winner() || phase_ != Phase::Settled;
    if (wants_ablation_)
        return;
    // The time at rest must not count as waiting, which would raise its rank.
    last_job_ = now;
    if (ablation_ && ablation_->winner() == champion())
        return;
    ablation_.emplace(champion(), tuner_->configuration(), space(),
                      parts_.report.log().effects_of(champion()));
    parts_.report.log().set_effects(champion(), ablation_->effects());
}

void Section::sampled(std::span<const PlacedCode::Entry* const> code, Seconds weight) {
    using Seen = SectionReport::Seen;
    Seen seen = Seen::Nothing;
    for (const PlacedCode::Entry* entry : code)
        if (entry->section.number == root_.number)
            seen = std::max(seen, entry->version == champion() ? Seen::Winner : Seen::Experiment);
    parts_.report.sampled(seen, weight, has_winner());
    if (seen == Seen::Winner)
        parts_.report.sampled_new_code(weight);
}

std::string Section::activity() const {
    const std::string& root = parts_.report.names().root;
    if (is_at_rest(phase_) || workload_.is_approved_only())
        return has_winner() ? "" : state().refusal;
    if (!is_warm())
        return "";
    if (phase_ != Phase::Searching)
        return "profiling " + root;
    return turns_ ? "trying a version of " + root : "compiling a version of " + root;
}

Contribution Section::contribution(Time now) const {
    constexpr unsigned usual_compiles = 3;
    const Outlook next = outlook(now);
    Contribution part = parts_.report.contribution(state());
    part.share = next.share;
    part.activity = activity();
    part.is_at_work = !is_at_rest(phase_) && is_warm() && !workload_.is_approved_only();
    if (part.is_at_work && !has_winner()) {
        part.likely_saving = next.share * next.first_gain;
        part.to_spend = usual_compiles * next.cost;
    }
    return part;
}

SectionState Section::state() const {
    const auto* comparison = turns_ ? std::get_if<Comparison>(&purpose_) : nullptr;
    std::string refusal = phase_ == Phase::Settled ? why_none_won(tuner_->history()) : refusal_;
    if (workload_.is_approved_only())
        refusal = not_approved;
    else if (phase_ == Phase::Settled && tuner_->is_held())
        refusal += ", and more search would not pay; see tune.payback";
    return {.phase = workload_.is_approved_only() ? Phase::Settled : phase_,
            .refusal = refusal,
            .winner = champion(),
            .configuration = has_winner() ? describe(tuner_->configuration()) : "",
            .speedup = speedup(),
            .trials = tuner_ ? tuner_->trials() : 0,
            .is_warm = is_warm(),
            .cores = workload_.cores() * workload_.heat().share_of(root()),
            .functions = facts().shape.functions,
            .libraries = workload_.libraries_in(facts().libraries, facts().profile.members),
            .trial = comparison
                         ? std::optional(comparison->status(describe_version(comparison->trial().challenger)))
                         : std::nullopt,
            .is_stalled = last_watch_ > progressed_ + stalled_after,
            .ruling = ruling_};
}

SectionStory Section::story() {
    SectionStory story = parts_.report.story(state());
    story.notes = has_winner() ? parts_.versions.get(champion()).image->notes
                               : notes_naming(facts().profile.members, workload_.catalog());
    return story;
}

std::string Section::describe_version(const std::string& version) const {
    if (version.empty())
        return "timing only";
    if (version == instrumented_)
        return "instrumented";
    if (ablation_ && version == ablation_->variant() && version != champion())
        return fmt::format("the winner with {}={}", ablation_->current()->knob,
                           ablation_->current()->instead);
    return describe_code(version, tuner_->history());
}

} // namespace halo
