#include "build/compiler_pool.hpp"

#include "base/error.hpp"
#include "base/log.hpp"
#include "base/resident_memory.hpp"
#include "build/jobs.hpp"

#include <unistd.h>

#include <cmath>
#include <thread>

namespace halo {
namespace {

/// Of the memory budget, at least this much is left to the daemon.
constexpr std::uint64_t daemon_memory = std::uint64_t{100} << 20;
constexpr std::uint64_t least_worker_memory = std::uint64_t{400} << 20;
constexpr unsigned most_held = 3;

std::vector<std::optional<unsigned>> revisions_of(const JobFiles& files) {
    std::vector<std::optional<unsigned>> revisions;
    for (const auto& file : files)
        revisions.push_back(file ? file->revision() : std::nullopt);
    return revisions;
}

} // namespace

std::vector<int> further_descriptors(const JobFiles& files) {
    std::vector<int> descriptors;
    for (const auto& file : files) {
        if (&file != &files.front())
            descriptors.push_back(file->descriptor().get());
        try {
            if (Companion* companion = file->companion())
                descriptors.push_back(companion->file().get());
        } catch (const Error& error) {
            log::debug("{}", error.what()); // The job then fails.
        }
    }
    return descriptors;
}

CompilerPool::Started::Started(const std::shared_ptr<JobSource>& source, Job job, WorkerLimits limits)
    : source(source), files(source->files()), revisions(revisions_of(files)), job(std::move(job)),
      worker(this->job, files.front()->descriptor(), limits, further_descriptors(files)) {}

unsigned CompilerPool::most_running() const {
    static const unsigned cpus = std::thread::hardware_concurrency();
    const auto by_cpu = static_cast<std::uint64_t>(std::min<double>(std::ceil(settings_.cpu), cpus));
    return std::max<std::uint64_t>(std::min(by_cpu, settings_.memory / least_worker_memory), 1);
}

std::uint64_t CompilerPool::memory_for(double score, Time now) const {
    const bool overtakes = jobs_.size() >= most_running();
    if (overtakes) {
        const auto overtaken = std::next(jobs_.begin(), most_running() - 1)->source.lock();
        if (jobs_.size() >= most_running() + most_held ||
            score / ranking_.lead_to_overtake <= ranking_.score(overtaken->claim(now)))
            return 0;
    }
    const std::uint64_t for_daemon =
        std::min(std::max(daemon_memory, resident_memory_of(getpid())), settings_.memory / 2);
    const std::uint64_t for_workers = settings_.memory - for_daemon;
    if (!overtakes)
        return for_workers / most_running();
    const std::uint64_t left = (for_workers - std::min(resident_memory(), for_workers)) / most_running();
    return left < least_worker_memory ? 0 : left;
}

void CompilerPool::start_jobs(Time now, Sources sources) {
    std::multimap<double, std::shared_ptr<JobSource>, std::greater<>> by_score;
    for (const auto& source : sources)
        if (source->may_want_job())
            by_score.emplace(ranking_.score(source->claim(now)), source);

    std::optional<std::uint64_t> memory;
    for (const auto& [score, source] : by_score) {
        if (!memory || jobs_.size() >= most_running())
            memory = memory_for(score, now);
        if (memory == 0)
            return;
        const auto is_whole = [&] {
            return std::ranges::count(revisions_of(source->files()), std::optional<unsigned>()) == 0;
        };
        const std::optional<Job> job =
            source->files().front()->revision() ? source->next_job(now) : std::nullopt;
        if (job && !is_whole())
            source->job_cancelled(*job);
        else if (job)
            start(source, *job, *memory, now);
    }
}

void CompilerPool::start(const std::shared_ptr<JobSource>& source, const Job& job, std::uint64_t memory,
                         Time now) try {
    jobs_.emplace_front(source, job, WorkerLimits{time_limit(job), memory});
} catch (const Error& error) {
    source->job_finished(job, {.error = error.what()}, {}, now);
}

void CompilerPool::step(Time now, Sources sources, bool may_work) {
    jobs_.remove_if([&](Started& started) {
        const auto source = started.source.lock();
        std::optional<JobResult> result = source ? started.worker.result(now) : std::nullopt;
        if (result) {
            crashes_ += started.worker.has_crashed();
            if (revisions_of(started.files) == started.revisions)
                source->job_finished(started.job, checked(started.job, std::move(*result)),
                                     started.worker.cpu_time(), now);
            else
                source->job_cancelled(started.job);
            next_offer_ = now;
        }
        return result || !source;
    });
    if (may_work && now >= next_offer_) {
        next_offer_ = now + (jobs_.size() < most_running() ? 30ms : 200ms);
        start_jobs(now, sources);
    }
    for (unsigned place = 0; Started& started : jobs_)
        started.worker.hold(!may_work || place++ >= most_running());
}

void CompilerPool::cancel() {
    for (const Started& started : std::exchange(jobs_, {}))
        if (const auto source = started.source.lock())
            source->job_cancelled(started.job);
}

std::vector<int> CompilerPool::descriptors() const {
    std::vector<int> descriptors;
    for (const Started& started : jobs_)
        descriptors.push_back(started.worker.descriptor());
    return descriptors;
}

Seconds CompilerPool::cpu_time() const {
    Seconds total{};
    for (const Started& started : jobs_)
        total += started.worker.cpu_time();
    return total;
}

std::uint64_t CompilerPool::resident_memory() const {
    std::uint64_t total = 0;
    for (const Started& started : jobs_)
        total += resident_memory_of(started.worker.pid());
    return total;
}

} // namespace halo
