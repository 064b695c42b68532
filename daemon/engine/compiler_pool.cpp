#include "engine/compiler_pool.hpp"

#include "base/cpu_time.hpp"

#include <sys/resource.h>

#include <cmath>
#include <thread>

namespace halo {
namespace {

/// Of the memory budget, this much is left to the daemon.
constexpr std::uint64_t daemon_memory = std::uint64_t{100} << 20;
constexpr std::uint64_t least_worker_memory = std::uint64_t{400} << 20;

Seconds usage_of(int who) {
    rusage usage{};
    getrusage(who, &usage);
    return cpu_time_of(usage);
}

/// Generous for the size of the section, so that only a runaway pass meets it.
Seconds time_limit(const Job& job) {
    return job.kind == JobKind::Optimise ? std::min<Seconds>(20s + job.section.shape.instructions * 2ms, 3min)
                                         : 1min;
}

} // namespace

CompilerPool::CompilerPool(BudgetSettings settings, Time now)
    : settings_(settings), budget_(settings.cpu, now, cpu_time()) {}

void CompilerPool::reconfigure(BudgetSettings settings) {
    settings_ = settings;
    budget_.set_cores(settings.cpu);
}

unsigned CompilerPool::most_workers() const {
    const auto by_cpu = static_cast<std::uint64_t>(
        std::min<double>(std::ceil(settings_.cpu), std::thread::hardware_concurrency()));
    return std::max<std::uint64_t>(std::min(by_cpu, settings_.memory / least_worker_memory), 1);
}

void CompilerPool::start_jobs(Time now, std::span<Program* const> programs) {
    std::multimap<double, std::pair<Program*, std::shared_ptr<Section>>, std::greater<>> ranking;
    for (Program* program : programs)
        for (const auto& section : program->sections())
            ranking.emplace(rank(section->claim(now)), std::pair(program, section));

    const std::uint64_t memory =
        (settings_.memory - std::min(daemon_memory, settings_.memory / 2)) / most_workers();
    for (const auto& [score, entry] : ranking) {
        const auto& [program, section] = entry;
        const std::optional<Job> job =
            running_.size() < most_workers() ? section->next_job(now) : std::nullopt;
        if (!job)
            continue;
        try {
            running_.emplace_back(section, *job, program->catalog().file().descriptor(),
                                  WorkerLimits{time_limit(*job), memory});
        } catch (const Error& error) {
            section->job_finished(*job, {.error = error.what()}, {}, now);
        }
    }
}

bool CompilerPool::step(Time now, std::span<Program* const> programs) {
    running_.remove_if([&](Running& running) {
        const auto section = running.section.lock();
        std::optional<JobResult> result = section ? running.worker.result(now) : std::nullopt;
        if (result) {
            section->job_finished(running.job, std::move(*result), running.worker.cpu_time(), now);
            next_offer_ = now;
        }
        return result || !section;
    });
    budget_.account(now, cpu_time());
    if (now >= next_offer_ && running_.size() < most_workers() && !budget_.exhausted()) {
        next_offer_ = now + 30ms;
        start_jobs(now, programs);
    }
    for (Running& running : running_)
        running.worker.hold(budget_.exhausted());
    return !running_.empty();
}

std::vector<int> CompilerPool::descriptors() const {
    std::vector<int> descriptors;
    for (const Running& running : running_)
        descriptors.push_back(running.worker.descriptor());
    return descriptors;
}

Seconds CompilerPool::cpu_time() const {
    Seconds total = usage_of(RUSAGE_SELF) + usage_of(RUSAGE_CHILDREN);
    for (const Running& running : running_)
        total += running.worker.cpu_time();
    return total;
}

} // namespace halo
