#pragma once

#include "compile/worker.hpp"
#include "engine/program.hpp"

#include <list>

namespace halo {

/// Runs the jobs of the sections that rank highest.
///
/// Under a small budget one compile can take minutes, so a job that ranks far higher goes ahead of it. The
/// jobs form a stack: the newest run, and the others are held, with their memory, until those have ended.
class CompilerPool {
public:
    CompilerPool(BudgetSettings settings, bool round_robin)
        : settings_(settings), round_robin_(round_robin) {}

    void reconfigure(BudgetSettings settings) { settings_ = settings; }

    /// Hands in the finished jobs. If it `may_work`, it starts new ones for `programs`; if not, it holds all.
    void step(Time now, std::span<Program* const> programs, bool may_work);
    /// Ends all jobs, to free their memory. They are handed out again later.
    void cancel();

    [[nodiscard]] bool has_jobs() const { return !jobs_.empty(); }
    [[nodiscard]] std::vector<int> descriptors() const;
    /// Of the workers that have yet to be waited for.
    [[nodiscard]] Seconds cpu_time() const;
    [[nodiscard]] std::uint64_t resident_memory() const;

private:
    struct Started {
        Started(const std::shared_ptr<Section>& section, Job job, std::shared_ptr<const ElfFile> file,
                unsigned revision, WorkerLimits limits)
            : section(section), file(std::move(file)), revision(revision), job(std::move(job)),
              worker(this->job, this->file->descriptor(), limits) {}

        std::weak_ptr<Section> section;
        std::shared_ptr<const ElfFile> file;
        unsigned revision; ///< of the file, which may be overwritten while the worker reads it
        Job job;
        Worker worker;
    };

    void start_jobs(Time now, std::span<Program* const> programs);
    /// What a new job of this rank may have; 0 if it must wait.
    [[nodiscard]] std::uint64_t memory_for(double score, Time now) const;
    [[nodiscard]] double score_of(const Section& section, Time now) const;
    [[nodiscard]] unsigned most_running() const;

    BudgetSettings settings_;
    bool round_robin_;
    std::list<Started> jobs_; ///< the newest first
    Time next_offer_{};
};

} // namespace halo
