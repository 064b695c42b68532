#pragma once

#include "build/outsourcing.hpp"

#include <list>
#include <span>

namespace halo {

/// Those of the libraries, for a Worker.
std::vector<int> further_descriptors(const JobFiles& files);

/// Runs the jobs of the sources that rank highest.
///
/// Under a small budget one compile can take minutes, so a job that ranks far higher goes ahead of it. The
/// jobs form a stack: the newest run, and the others are held, with their memory, until those have ended.
///
/// While a compile host takes jobs, a few at a time go there instead.
class CompilerPool {
public:
    using Sources = std::span<const std::shared_ptr<JobSource>>;

    CompilerPool(BudgetSettings settings, Ranking ranking, Outsourcing& outsourcing)
        : settings_(settings), ranking_(ranking), outsourcing_(outsourcing) {}

    void reconfigure(BudgetSettings settings) { settings_ = settings; }

    /// Hands in the finished jobs. If it `may_work`, it starts new ones for `sources`; if not, it holds all.
    void step(Time now, Sources sources, bool may_work);
    /// Ends all jobs, to free their memory. They are handed out again later.
    void cancel();

    [[nodiscard]] bool has_jobs() const { return has_workers() || !away_.empty() || !returned_.empty(); }
    [[nodiscard]] bool has_workers() const { return !jobs_.empty(); }
    [[nodiscard]] unsigned crashes() const { return crashes_; }
    [[nodiscard]] std::vector<int> descriptors() const;
    /// Of the workers that have yet to be waited for.
    [[nodiscard]] Seconds cpu_time() const;
    [[nodiscard]] std::uint64_t resident_memory() const;

private:
    /// A job that its source has handed out.
    struct Taken {
        Taken(const std::shared_ptr<JobSource>& source, Job job);

        void finish(JobResult result, Seconds cost, Time now) const;
        void cancel() const;

        std::weak_ptr<JobSource> source;
        JobFiles files;
        /// Of those, which may be overwritten while a worker reads them.
        std::vector<std::optional<unsigned>> revisions;
        Job job;
    };
    struct Started : Taken {
        Started(const Taken& taken, std::uint64_t memory);

        Worker worker;
    };
    struct Away : Taken {
        Outsourcing::Ticket ticket;
    };

    void collect(Time now);
    void start_jobs(Time now, Sources sources);
    static std::optional<Taken> take(const std::shared_ptr<JobSource>& source, Time now);
    void start(const Taken& taken, std::uint64_t memory, Time now);
    void send_away(const std::shared_ptr<JobSource>& source, Time now);
    /// What a new job of this rank may have; 0 if it must wait.
    [[nodiscard]] std::uint64_t memory_for(double score, Time now) const;
    [[nodiscard]] unsigned most_running() const;

    BudgetSettings settings_;
    Ranking ranking_;
    Outsourcing& outsourcing_;
    std::list<Started> jobs_; ///< the newest first
    std::list<Away> away_;
    std::list<Taken> returned_; ///< by a compile host, with nothing done
    Time next_offer_{};
    unsigned crashes_ = 0;
};

} // namespace halo
