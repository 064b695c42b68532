#pragma once

#include "build/ranking.hpp"
#include "build/worker.hpp"
#include "elf/elf_file.hpp"

#include <list>
#include <span>

namespace halo {

using JobFiles = std::vector<std::shared_ptr<const ElfFile>>;

/// Those of the libraries, for a Worker.
std::vector<int> further_descriptors(const JobFiles& files);

/// Something that has code compiled.
class JobSource {
public:
    virtual ~JobSource() = default;

    /// The files whose IR its latest job reads: the module's, and then those of its libraries.
    [[nodiscard]] virtual JobFiles files() const = 0;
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

/// Runs the jobs of the sources that rank highest.
///
/// Under a small budget one compile can take minutes, so a job that ranks far higher goes ahead of it. The
/// jobs form a stack: the newest run, and the others are held, with their memory, until those have ended.
class CompilerPool {
public:
    using Sources = std::span<const std::shared_ptr<JobSource>>;

    CompilerPool(BudgetSettings settings, Ranking ranking) : settings_(settings), ranking_(ranking) {}

    void reconfigure(BudgetSettings settings) { settings_ = settings; }

    /// Hands in the finished jobs. If it `may_work`, it starts new ones for `sources`; if not, it holds all.
    void step(Time now, Sources sources, bool may_work);
    /// Ends all jobs, to free their memory. They are handed out again later.
    void cancel();

    [[nodiscard]] bool has_jobs() const { return !jobs_.empty(); }
    [[nodiscard]] unsigned crashes() const { return crashes_; }
    [[nodiscard]] std::vector<int> descriptors() const;
    /// Of the workers that have yet to be waited for.
    [[nodiscard]] Seconds cpu_time() const;
    [[nodiscard]] std::uint64_t resident_memory() const;

private:
    struct Started {
        Started(const std::shared_ptr<JobSource>& source, Job job, WorkerLimits limits);

        std::weak_ptr<JobSource> source;
        JobFiles files;
        /// Of those, which may be overwritten while the worker reads them.
        std::vector<std::optional<unsigned>> revisions;
        Job job;
        Worker worker;
    };

    void start_jobs(Time now, Sources sources);
    void start(const std::shared_ptr<JobSource>& source, const Job& job, std::uint64_t memory, Time now);
    /// What a new job of this rank may have; 0 if it must wait.
    [[nodiscard]] std::uint64_t memory_for(double score, Time now) const;
    [[nodiscard]] unsigned most_running() const;

    BudgetSettings settings_;
    Ranking ranking_;
    std::list<Started> jobs_; ///< the newest first
    Time next_offer_{};
    unsigned crashes_ = 0;
};

} // namespace halo
