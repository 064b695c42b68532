#include "build/jobs.hpp"

#include <algorithm>

namespace halo {

Job make_job(JobKind kind, SectionFacts facts, const TuneSettings& settings) {
    const bool specialize = settings.specialize && !facts.keeps_secrets;
    return {.kind = kind,
            .section = std::move(facts),
            .float_mode = settings.float_mode,
            .specialize = specialize,
            .threads = settings.threads > 1,
            .exclude = settings.exclude};
}

Seconds time_limit(const Job& job) {
    if (job.kind == JobKind::OptimiseShard)
        return 2min;
    return job.kind == JobKind::Optimise ? std::min<Seconds>(20s + job.section.shape.instructions * 2ms, 3min)
                                         : 1min;
}

bool completes_profile(const Job& job, const JobResult& result) {
    return job.kind == JobKind::Instrument && result.error.empty() && result.shape.functions != 0;
}

JobResult checked(const Job& job, JobResult result) {
    const bool has_code = result.image && (job.kind != JobKind::Instrument || !result.members.empty());
    if (result.error.empty() && !has_code && !completes_profile(job, result))
        return {.error = "the compiler's output is malformed"};
    return result;
}

} // namespace halo
