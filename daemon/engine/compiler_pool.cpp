#include "engine/compiler_pool.hpp"

#include "base/resident_memory.hpp"

#include <unistd.h>

#include <cmath>
#include <thread>

namespace halo {
namespace {

/// Of the memory budget, at least this much is left to the daemon.
constexpr std::uint64_t daemon_memory = std::uint64_t{100} << 20;
constexpr std::uint64_t least_worker_memory = std::uint64_t{400} << 20;
constexpr unsigned most_held = 3;
constexpr double lead_to_overtake = 2;

/// Generous for the size of the section, so that only a runaway pass meets it.
Seconds time_limit(const Job& job) {
    return job.kind == JobKind::Optimise ? std::min<Seconds>(20s + job.section.shape.instructions * 2ms, 3min)
                                         : 1min;
}

} // namespace

unsigned CompilerPool::most_running() const {
    static const unsigned cpus = std::thread::hardware_concurrency();
    const auto by_cpu = static_cast<std::uint64_t>(std::min<double>(std::ceil(settings_.cpu), cpus));
    return std::max<std::uint64_t>(std::min(by_cpu, settings_.memory / least_worker_memory), 1);
}

double CompilerPool::score_of(const Section& section, Time now) const {
    const Claim claim = section.claim(now);
    return round_robin_ ? claim.waited.count() : rank(claim);
}

std::uint64_t CompilerPool::memory_for(double score, Time now) const {
    const bool overtakes = jobs_.size() >= most_running();
    if (overtakes) {
        const auto overtaken = std::next(jobs_.begin(), most_running() - 1)->section.lock();
        if (round_robin_ || jobs_.size() >= most_running() + most_held ||
            score <= lead_to_overtake * score_of(*overtaken, now))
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

void CompilerPool::start_jobs(Time now, std::span<Program* const> programs) {
    std::multimap<double, std::pair<Program*, std::shared_ptr<Section>>, std::greater<>> ranking;
    for (Program* program : programs)
        for (const auto& section : program->sections())
            if (section->may_want_job())
                ranking.emplace(score_of(*section, now), std::pair(program, section));

    std::optional<std::uint64_t> memory;
    for (const auto& [score, entry] : ranking) {
        const auto& [program, section] = entry;
        if (!memory || jobs_.size() >= most_running())
            memory = memory_for(score, now);
        if (memory == 0)
            return;
        const std::optional<unsigned> revision = program->catalog().file().revision();
        const std::optional<Job> job = revision ? section->next_job(now) : std::nullopt;
        if (!job)
            continue;
        try {
            jobs_.emplace_front(section, *job, program->catalog().shared_file(), *revision,
                                WorkerLimits{time_limit(*job), *memory});
        } catch (const Error& error) {
            section->job_finished(*job, {.error = error.what()}, {}, now);
        }
    }
}

void CompilerPool::step(Time now, std::span<Program* const> programs, bool may_work) {
    jobs_.remove_if([&](Started& started) {
        const auto section = started.section.lock();
        std::optional<JobResult> result = section ? started.worker.result(now) : std::nullopt;
        if (result) {
            if (started.file->revision() == started.revision)
                section->job_finished(started.job, std::move(*result), started.worker.cpu_time(), now);
            else
                section->job_cancelled(started.job);
            next_offer_ = now;
        }
        return result || !section;
    });
    if (may_work && now >= next_offer_) {
        next_offer_ = now + (jobs_.size() < most_running() ? 30ms : 200ms);
        start_jobs(now, programs);
    }
    for (unsigned place = 0; Started& started : jobs_)
        started.worker.hold(!may_work || place++ >= most_running());
}

void CompilerPool::cancel() {
    for (const Started& started : std::exchange(jobs_, {}))
        if (const auto section = started.section.lock())
            section->job_cancelled(started.job);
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
