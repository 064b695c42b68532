#pragma once

#include "base/clock.hpp"
#include "model/job.hpp"

namespace halo {

/// A job on a section, with all that its policy allows the worker.
Job make_job(JobKind kind, SectionFacts facts, const TuneSettings& settings);

/// Of CPU time. It is generous for the size of the section, so that only a runaway pass meets it.
Seconds time_limit(const Job& job);

/// Whether the result says that the section's profile is complete, and so brings no code.
bool completes_profile(const Job& job, const JobResult& result);

/// The worker is untrusted: a result that lacks what the job asked for becomes an error.
JobResult checked(const Job& job, JobResult result);

} // namespace halo
