// What a section has compiled.

#include "engine/section.hpp"

#include "base/log.hpp"
#include "build/jobs.hpp"
#include "model/configuration_text.hpp"
#include "profile/readings.hpp"

namespace halo {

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
    if (phase_ == Phase::Searching && !has_consulted_account_ && workload_.settings().payback_seconds != 0 &&
        !tuner_->history().generation.attempts.empty())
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
    last_job_ = progressed_ = now;
    books().spent(cost);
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
    consult_account(now);
    follow_search();
    save();
}

void Section::took_profile_job(const Job& job, JobResult result, Time now) {
    Profiler& profiler = parts_.profiler;
    const bool is_last = completes_profile(job, result);
    if (is_last)
        profiler.complete(result);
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
    parts_.line_profiles.keep(parts_.report.names().key, workload_.path(),
                              workload_.catalog().file().content_digest(), result.line_profile);
    if (tuner_)
        tuner_->reprofiled(space(), facts().openings);
    else
        start_search({.ruling = ruling_}, now);
    enter(Phase::Searching);
}

void Section::took_search_job(const Job& job, JobResult result, Seconds cost) {
    if (!result.error.empty())
        return tuner_->failed(job.configuration, result.error, cost.count());
    const std::string hash = Versions::hash(*result.image);
    const std::string earlier = champion();
    tuner_->compiled(job.configuration, hash, cost.count());
    parts_.versions.add(hash, std::move(*result.image), true);
    if (champion() != earlier) {
        check_.stop();
        abandon_experiment();
    }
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

} // namespace halo
