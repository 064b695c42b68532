#include "engine/section.hpp"

#include "base/log.hpp"
#include "build/jobs.hpp"
#include "deploy/install.hpp"
#include "model/configuration_text.hpp"
#include "profile/readings.hpp"
#include "search/learn/surrogate.hpp"
#include "select/section_choice.hpp"

#include <random>

namespace halo {
namespace {

/// With no winner, no audit can notice a change of workload.
constexpr Seconds fresh_look_interval = 30min;
constexpr std::size_t most_instances_on_trial = 16;
constexpr std::size_t most_watched_instances = 4;

} // namespace

Section::Section(Workload& workload, unsigned number, Parts parts, History history, Time now)
    : workload_(workload), root_{number, workload.catalog().at(parts.profiler.facts().root)},
      parts_(std::move(parts)), last_job_(now), searched_(now) {
    if (parts_.profiler.is_complete() || history.trials != 0)
        start_search(std::move(history), now);
    // Only the worker that laid the counters out can read them. The winner is compiled again from new ones.
    const std::string& build = parts_.versions.build();
    if (std::exchange(parts_.profiler.facts().build, build) != build)
        parts_.profiler.restart();
    enter(parts_.profiler.is_complete() ? Phase::Searching : Phase::Instrumenting);
    follow_search();
}

void Section::enter(Phase phase) {
    phase_ = phase;
    const Seconds call(facts().call_seconds);
    workload_.post(root_.number, {root_.record, phase_, call != 0s && call < tolerable_call});
}

void Section::follow_search() {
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

void Section::save() const {
    const SectionNames& names = parts_.report.names();
    parts_.store.save({.key = names.key,
                       .exe = names.exe,
                       .root_name = names.root,
                       .history = tuner_ ? tuner_->history() : History(),
                       .profile = encode(facts())});
}

JobFiles Section::files() const {
    return workload_.files(facts().libraries);
}

Claim Section::claim(Time now) const {
    const double measured = tuner_ ? tuner_->history().typical_compile_seconds : 0;
    return {.cores = workload_.cores() * workload_.heat().own_share_of(root(), workload_.roots()),
            .expected_gain = first_gain(facts()) * (is_searched() ? tuner_->likely_share() : 1),
            .cost = measured > 0 ? Seconds(measured) : first_cost(facts()),
            .age = workload_.age(now),
            .priority = workload_.settings().priority,
            .waited = now - last_job_};
}

Job Section::job(JobKind kind) const {
    Job job = make_job(kind, facts(), workload_.settings());
    job.may_grow = parts_.profiler.may_grow();
    job.apart = workload_.roots_apart_from(root_.number);
    return job;
}

bool Section::may_want_job() {
    return work_ == Work::None && phase_ != Phase::Declined &&
           (phase_ != Phase::Settled || !parts_.versions.has(Versions::harness) || may_ablate());
}

bool Section::may_ablate() {
    // A program runs one experiment at a time, and its searches come first.
    return phase_ == Phase::Settled && ablation_ && ablation_->current() &&
           ablation_->winner() == champion() && parts_.versions.has(Versions::harness) &&
           !workload_.has_search();
}

std::optional<Job> Section::instrumenting_job(Time now) {
    SectionFacts& known = parts_.profiler.facts();
    if (auto sampled = workload_.heat().sampled_below(root(), workload_.roots_apart_from(root_.number));
        !sampled.empty())
        known.sampled = std::move(sampled);
    for (const auto& instance : workload_.ready_instances(now, 1))
        instance->attempt(now, [&] {
            read_slots(*instance, known);
            finds_secrets(*instance);
        });
    if (known.slots.empty() && known.empty_slots.empty())
        return std::nullopt;
    return job(JobKind::Instrument);
}

std::optional<Job> Section::next_job(Time now) {
    const bool ablates = may_ablate();
    if (!may_want_job() || (!ablates && !is_warm()))
        return std::nullopt;
    if (!ablates)
        consult_fleet();
    std::optional<Job> next;
    // Instrumenting comes first, since it is what finds out whether the root can be recompiled at all.
    if (phase_ == Phase::Instrumenting) {
        next = instrumenting_job(now);
    } else if (!parts_.versions.has(Versions::harness)) {
        next = job(JobKind::Harness);
    } else if (auto configuration = ablates         ? ablation_->next_compile()
                                    : is_searched() ? tuner_->next_compile(now)
                                                    : std::nullopt) {
        next = job(JobKind::Optimise);
        next->configuration = std::move(*configuration);
    }
    follow_search();
    work_ = !next ? Work::None : ablates ? Work::AblationJob : Work::Job;
    return next;
}

void Section::job_finished(const Job& job, JobResult result, Seconds cost, Time now) {
    last_job_ = now;
    workload_.hurry();
    log::debug("{}: job {} ({}) took {:.2f} s: {}", title(), static_cast<int>(job.kind),
               describe(job.configuration), cost.count(),
               result.image ? fmt::format("{} bytes", result.image->bytes.size()) : result.error);
    if (std::exchange(work_, Work::None) == Work::AblationJob)
        return took_ablation_job(job, std::move(result));

    if (job.kind == JobKind::Optimise) {
        took_search_job(job, std::move(result), cost);
    } else if (!result.error.empty()) {
        // The cause may lie outside the job, as when the worker was killed, and a refusal is for good.
        if (!std::exchange(job_failed_, true))
            return;
        refusal_ = result.error;
        log::info("{}: declined: {}", title(), refusal_);
        enter(Phase::Declined);
    } else if (job.kind == JobKind::Instrument) {
        took_profile_job(job, std::move(result), now);
    } else {
        parts_.versions.add(Versions::harness, std::move(*result.image), true);
    }
    job_failed_ = false;
    follow_search();
    save();
}

void Section::took_profile_job(const Job& job, JobResult result, Time now) {
    Profiler& profiler = parts_.profiler;
    const bool is_last = completes_profile(job, result);
    if (is_last)
        profiler.complete(result.shape);
    if (is_last || profiler.rounds() == 0)
        parts_.learner.prepare(profiler.facts(), std::move(result.traits), profiler.event_rates());
    if (!is_last) {
        profiler.instrumented(std::move(result.members));
        // Each run needs counters of its own, even if the code is the same.
        instrumented_ = fmt::format("counting.{}", now.time_since_epoch().count());
        parts_.versions.add(instrumented_, std::move(*result.image), false);
        return enter(Phase::Counting);
    }
    log::info("{}: profiled {} function(s) and found {} run-time constant(s)", title(),
              facts().shape.functions, facts().shape.stable_values);
    if (tuner_)
        tuner_->reprofiled(space(), facts().openings);
    else
        start_search({}, now);
    enter(Phase::Searching);
}

void Section::took_search_job(const Job& job, JobResult result, Seconds cost) {
    if (!result.error.empty())
        return tuner_->failed(job.configuration, result.error, cost.count());
    const std::string hash = Versions::hash(*result.image);
    tuner_->compiled(job.configuration, hash, cost.count());
    parts_.versions.add(hash, std::move(*result.image), true);
}

void Section::took_ablation_job(const Job& job, JobResult result) {
    const std::string hash = result.error.empty() ? Versions::hash(*result.image) : "";
    ablation_->compiled(job.configuration, hash);
    if (!hash.empty() && ablation_->variant() == hash)
        parts_.versions.add(hash, std::move(*result.image), false);
    parts_.report.log().set_effects(ablation_->winner(), ablation_->effects());
}

void Section::job_cancelled(const Job& job) {
    if (std::exchange(work_, Work::None) == Work::Job && job.kind == JobKind::Optimise)
        tuner_->cancelled(job.configuration);
    follow_search();
}

bool Section::start_experiment(Time now) {
    if (!is_warm() || (phase_ == Phase::Declined && !has_winner()) || !parts_.versions.has(Versions::harness))
        return false;
    const bool counts = phase_ == Phase::Counting;
    const std::optional<Trial> trial = tuner_ && !counts ? tuner_->next_trial(now) : std::nullopt;
    follow_search();
    const bool ablates = !trial && may_ablate() && !ablation_->variant().empty();
    if (!trial && !ablates && !counts)
        return false;

    if (parts_.profiler.wants_timing(now)) {
        if (trial)
            tuner_->abandoned(*trial);
        purpose_ = CallTiming();
        begin(now, champion(), {.feared_slowdown = 0, .burst = most_timed_calls / 2}, 1);
        if (const auto instance = turns_->first_instance(); instance && !is_searched() && !has_winner())
            parts_.profiler.count_events(instance->process().pid);
    } else if (counts) {
        parts_.profiler.drop_counts();
        purpose_ = Counting(parts_.profiler.members().size());
        begin(now, instrumented_, {.feared_slowdown = Counting::feared_slowdown * speedup()}, 1);
    } else if (ablates) {
        begin(now, {champion(), ablation_->variant()}, true);
    } else if (parts_.versions.has(trial->challenger)) {
        begin(now, *trial, false);
    } else {
        tuner_->unavailable(trial->challenger);
    }
    follow_search();
    return in_experiment();
}

void Section::begin(Time now, Trial trial, bool ablates) {
    const auto& comparison =
        purpose_.emplace<Comparison>(std::move(trial), ablates, parts_.profiler.has_long_tail());
    begin(now, comparison.trial().challenger,
          {.feared_slowdown = comparison.feared_slowdown(speedup()), .warms_up = true},
          most_instances_on_trial);
}

void Section::begin(Time now, const std::string& second_arm, Turns::Plan plan, std::size_t most_instances) {
    plan.section = root_;
    plan.harness = parts_.versions.get(Versions::harness);
    plan.arms = {parts_.versions.get(champion()), parts_.versions.get(second_arm)};
    plan.block_calls = plan.burst ? 1 : facts().block_calls;
    plan.block = Seconds(plan.block_calls * facts().call_seconds);
    turns_.emplace(std::move(plan), parts_.timer, now);
    enlist(now, most_instances);
}

void Section::enlist(Time now, std::size_t most_instances) {
    for (const auto& instance : workload_.ready_instances(now, most_instances))
        if (turns_->enlist(instance, now))
            note_given(*instance, turns_->second_arm().empty() ? champion() : turns_->second_arm(), true);
}

void Section::step_experiment(Time now) {
    // A trial goes on in the program's next run, or none would ever end in a short job.
    const bool is_trial = std::holds_alternative<Comparison>(purpose_);
    if (is_trial && !turns_->first_instance())
        enlist(now, most_instances_on_trial);
    const std::vector<BlockPair> pairs = turns_->step(now);
    // The second arm did as much work as the winner's, and whatever more it took counts as lost.
    Seconds saved{};
    if (!std::holds_alternative<CallTiming>(purpose_))
        for (const BlockPair& pair : pairs)
            saved += Seconds(pair.seconds[0] * (speedup() - 1));
    parts_.report.took_turns(saved, turns_->take_loss());

    if (std::visit([&](auto& purpose) { return advance(purpose, pairs, now); }, purpose_)) {
        end_experiment();
        if (!is_trial)
            save();
    } else if (is_trial ? turns_->stalled(now) : turns_->deserted(now)) {
        // If the process is still there, its calls may have grown too rare for blocks of this size.
        if (turns_->first_instance())
            parts_.profiler.doubt_timing();
        abandon_experiment();
    }
}

bool Section::advance(CallTiming& timing, std::span<const BlockPair> pairs, Time now) {
    timing.add(pairs);
    if (!timing.has_enough(turns_->deserted(now) || turns_->drags(now)))
        return false;
    parts_.profiler.timed(timing.result(), now);
    enter(phase_); // for the others to learn how long its calls are
    log::debug("{}: calls take {:.1f} us; {} make a block", title(), 1e6 * facts().call_seconds,
               facts().block_calls);
    return true;
}

bool Section::advance(Counting& counting, std::span<const BlockPair> pairs, Time now) {
    Profiler& profiler = parts_.profiler;
    counting.add(pairs, speedup());
    const bool enough = counting.has_enough(turns_->drags(now));
    if (const auto instance = turns_->first_instance();
        instance && (enough || counting.take_turn_to_read(now)))
        instance->attempt(now, [&] {
            LiveProfile counts = read_counts(*instance, *instance->placement(root_, instrumented_),
                                             *parts_.versions.get(instrumented_).image, profiler.members());
            if ((profiler.has_counts() && !enough) || !finds_secrets(*instance))
                profiler.counted(std::move(counts));
        });
    if (phase_ != Phase::Counting)
        return true;
    if (!profiler.has_counts() || !(enough || turns_->deserted(now)))
        return false;
    profiler.end_round();
    enter(Phase::Instrumenting);
    return true;
}

bool Section::advance(Comparison& comparison, std::span<const BlockPair> pairs, Time now) {
    const std::optional<Verdict> verdict = comparison.add(pairs, turns_->drags(now));
    if (!verdict)
        return false;
    if (comparison.ablates()) {
        ablation_->judged(*verdict);
        parts_.report.log().set_effects(ablation_->winner(), ablation_->effects());
        return true;
    }
    const bool was_converged = tuner_->converged();
    const TrialStatus status = *state().trial;
    tuner_->judged(comparison.trial(), *verdict, now);
    follow_search();
    parts_.learner.share(facts(), tuner_->history());
    save();
    parts_.report.judged(comparison.trial(), status, *verdict, state(), now);
    if (!was_converged && tuner_->converged())
        log::info("{}: converged at {:.2f}x after {} trials", title(), speedup(), tuner_->trials());
    return true;
}

void Section::abandon_experiment() {
    if (const auto* comparison = turns_ ? std::get_if<Comparison>(&purpose_) : nullptr)
        tuner_->abandoned(comparison->trial());
    follow_search();
    end_experiment();
}

void Section::end_experiment() {
    turns_.reset();
    parts_.profiler.stop_events();
    std::set<std::string> wanted = tuner_ ? tuner_->wanted() : std::set<std::string>();
    wanted.insert({Versions::harness, phase_ == Phase::Counting ? instrumented_ : "",
                   ablation_ ? ablation_->variant() : ""});
    parts_.versions.keep_only(wanted);
    workload_.redeploy();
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
        done = install(instance, root_, winner,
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
    abandon_experiment();
    parts_.profiler.forget_libraries();
    if (has_winner())
        tuner_->unavailable(champion());
    enter(Phase::Instrumenting);
}

void Section::watch(Time now) {
    const Seconds interval = now - std::exchange(last_watch_, now);
    if (work_ == Work::None && phase_ != Phase::Declined && workload_.has_outlived(facts().libraries))
        follow_libraries();
    if (!is_at_rest(phase_)) {
        searched_ = now;
        if (is_warm())
            consult_fleet();
        follow_search();
    }
    if (!is_searched())
        return;
    if (!turns_ && work_ == Work::None &&
        (tuner_->wants_profile() || (!has_winner() && now > searched_ + fresh_look_interval && is_warm()))) {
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
    if (misses_.is_news(champion(), static_cast<double>(misses) / interval.count())) {
        parts_.profiler.doubt_timing();
        tuner_->suspect(now);
        follow_search();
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
    parts_.report.sampled(seen, weight, has_winner() ? std::optional(speedup()) : std::nullopt);
}

SectionState Section::state() const {
    const auto* comparison = turns_ ? std::get_if<Comparison>(&purpose_) : nullptr;
    return {.phase = phase_,
            .refusal = phase_ == Phase::Settled ? why_none_won(tuner_->history()) : refusal_,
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
                         : std::nullopt};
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
