#pragma once

#include "build/ranking.hpp"
#include "elf/elf_file.hpp"
#include "model/job.hpp"

namespace halo {

using JobFiles = std::vector<std::shared_ptr<const ElfFile>>;

/// Something that has code compiled.
class JobSource {
public:
    virtual ~JobSource() = default;

    /// The files whose IR its latest job reads: the module's, and then those of its libraries.
    [[nodiscard]] virtual JobFiles files() const = 0;
    /// Stands for the processes, on any host, that may share its code. If it is empty, no job leaves this
    /// host.
    [[nodiscard]] virtual std::string audience() const { return ""; }
    [[nodiscard]] virtual Claim claim(Time now) const = 0;
    /// A cheap test; next_job() has the last word.
    [[nodiscard]] virtual bool may_want_job() = 0;
    /// Each job is answered by one of the two calls below.
    virtual std::optional<Job> next_job(Time now) = 0;
    /// The result has been checked().
    virtual void job_finished(const Job& job, JobResult result, Seconds cost, Time now) = 0;
    /// The job was stopped through no fault of its own.
    virtual void job_cancelled(const Job& job) = 0;
};

} // namespace halo
