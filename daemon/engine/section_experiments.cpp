// What a section runs in live processes.

#include "engine/section.hpp"

#include "base/log.hpp"
#include "profile/readings.hpp"

namespace halo {
namespace {

constexpr std::size_t most_instances_on_trial = 16;

} // namespace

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
    plan.speedup = speedup();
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
    if (!std::holds_alternative<CallTiming>(purpose_) && has_winner())
        for (const BlockPair& pair : pairs)
            books().ran_winner(Seconds(pair.seconds[0]));
    books().lost(turns_->take_loss());

    if (std::visit([&](auto& purpose) { return advance(purpose, pairs, now); }, purpose_)) {
        progressed_ = now;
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
    if (comparison.trial().audit)
        for (const BlockPair& pair : pairs)
            books().audited(pair.seconds[1], pair.seconds[0]);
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
    tuner_->judged(comparison.trial(), *verdict);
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

bool Section::make_way(Time now) {
    if (!turns_)
        return true;
    if (!std::holds_alternative<Comparison>(purpose_) || !turns_->has_had_its_turn(now))
        return false;
    turns_->dismiss();
    workload_.redeploy();
    return true;
}

Time Section::check_due() const {
    return has_winner() && is_warm() && facts().call_seconds != 0 ? check_.due() : Time::max();
}

void Section::start_check(Time now) {
    if (!parts_.versions.has(Versions::harness))
        return check_.put_off(now + 1s);
    check_.start({root_, parts_.versions.get(champion()), parts_.versions.get(Versions::harness), speedup(),
                  facts().block_calls, Seconds(facts().call_seconds)},
                 now);
}

void Section::step_check(Time now) {
    if (const std::optional<Seconds> call = check_.step(now))
        parts_.profiler.retimed(*call);
    if (!check_.is_running())
        took_gain(now);
}

void Section::took_gain(Time now) {
    constexpr double leeway = 1.05;
    const StandingCheck& check = books().check();
    const std::optional<Verdict> gain = check.gain();
    if (!gain || check.in_doubt())
        return;
    const auto* comparison = turns_ ? std::get_if<Comparison>(&purpose_) : nullptr;
    const bool is_audited = comparison && comparison->trial().audit;
    if (!check.is_slower() &&
        (is_audited || (speedup() < leeway * gain->high && leeway * speedup() > gain->low)))
        return;
    const Verdict verdict = as_audit(*gain, check.is_slower());
    if (gain->ratio < 1)
        abandon_experiment();
    tuner_->remeasured(verdict);
    follow_search();
    workload_.redeploy();
    parts_.learner.share(facts(), tuner_->history());
    save();
    if (has_winner())
        log::debug("{}: its check has found {:.3f}x", title(), speedup());
    else
        parts_.report.dismissed(verdict, state(), now);
}

void Section::end_experiment() {
    turns_.reset();
    parts_.profiler.stop_events();
    std::set<std::string> wanted = tuner_ ? tuner_->wanted() : std::set<std::string>();
    wanted.insert({Versions::harness, check_.winner(), phase_ == Phase::Counting ? instrumented_ : "",
                   ablation_ ? ablation_->variant() : ""});
    parts_.versions.keep_only(wanted);
    workload_.redeploy();
}

} // namespace halo
