// What a hot set has compiled.

#include "engine/hot_set.hpp"

#include "base/log.hpp"
#include "build/jobs.hpp"

namespace halo {

void HotSet::build(Time now) try {
    ImagePlan& plan = facts_.next;
    if (!builder_) {
        check_code(plan, parts_.versions);
        enter(plan.counts ? Stage::Instrumenting : Stage::Compiling, now);
        builder_.emplace(plan, parts_.versions);
    }
    if (!builder_->has_all_shards())
        return;
    if (plan.shards.empty())
        throw Error("none of its hot functions can be recompiled");
    std::string by_line;
    for (Shard& shard : plan.shards)
        by_line += std::exchange(shard.line_profile, {});
    parts_.line_profiles.keep(parts_.report.names().key, workload_.path(),
                              workload_.catalog().file().content_digest(), by_line);
    if (plan.counts) {
        profile_ = {};
        bursts_ = 0;
        met_other_mode_ = false;
        for (const Image* part : parts_of(plan, parts_.versions).parts)
            profile_.expect(*part);
    }
    if (!plan.is_built()) {
        if (plan.counts)
            plan_counting_doors(plan, profile_, file_facts());
        return;
    }
    enter(plan.counts ? Stage::Counting : Stage::Trial, now);
    if (!plan.counts) {
        trial_.emplace(speedup());
        tempo_ = {};
    }
} catch (const Error& error) {
    decline(error.what(), now);
}

JobFiles HotSet::files() const {
    return workload_.files(facts_.linkage.libraries);
}

Claim HotSet::claim(Time now) const {
    // An image gains nothing until it is whole, so each shard has its part of the gain.
    return {.cores = workload_.cores(),
            .expected_gain = likely_gain / static_cast<double>(std::max<std::size_t>(
                                               facts_.next.shards.size() - code_of(facts_.next).size(), 1)),
            .cost = job_cost_,
            .age = workload_.age(now),
            .priority = workload_.settings().priority,
            .waited = now - last_job_};
}

std::optional<Job> HotSet::next_job(Time /*now*/) {
    Job job = make_job(JobKind::Doors, facts_.linkage, workload_.settings());
    job.apart = facts_.kernels;
    if (!builder_ || !builder_->next_job(job))
        return std::nullopt;
    if (job.kind == JobKind::OptimiseShard)
        job.configuration = configuration();
    ++jobs_;
    return job;
}

void HotSet::job_finished(const Job& job, JobResult result, Seconds cost, Time now) try {
    --jobs_;
    last_job_ = progressed_ = now;
    books().spent(cost);
    job_cost_ = (job_cost_ + cost) / 2;
    log::debug("{}: job {} took {:.2f} s: {}", title(), static_cast<int>(job.kind), cost.count(),
               result.image ? fmt::format("{} bytes", result.image->bytes.size()) : result.error);
    if (!builder_)
        return;
    const Catalog& catalog = workload_.catalog();
    if (const auto culprit = builder_->finished(job, std::move(result));
        culprit && catalog.at(culprit->function))
        log::warning("{}: {} stays original: {}; to repeat that, run: {}", title(),
                     describe_root(catalog, *catalog.at(culprit->function)), culprit->error,
                     parts_.reproducers.keep(job, paths()));
    build(now);
    save();
} catch (const Error& error) {
    decline(error.what(), now);
}

void HotSet::job_cancelled(const Job& job) {
    --jobs_;
    if (builder_)
        builder_->cancelled(job);
}

} // namespace halo
