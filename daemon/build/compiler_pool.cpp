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
constexpr unsigned most_away = 4;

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

CompilerPool::Taken::Taken(const std::shared_ptr<JobSource>& source, Job job)
    : source(source), files(source->files()), revisions(revisions_of(files)), job(std::move(job)) {}

void CompilerPool::Taken::finish(JobResult result, Seconds cost, Time now) const {
    if (revisions_of(files) != revisions)
        cancel();
    else if (const auto owner = source.lock())
        owner->job_finished(job, checked(job, std::move(result)), cost, now);
}

void CompilerPool::Taken::cancel() const {
    if (const auto owner = source.lock())
        owner->job_cancelled(job);
}

CompilerPool::Started::Started(const Taken& taken, std::uint64_t memory)
    : Taken(taken),
      worker(job, files.front()->descriptor(), {time_limit(job), memory}, further_descriptors(files)) {}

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

    for (; !returned_.empty() && jobs_.size() < most_running(); returned_.pop_front())
        start(returned_.front(), memory_for(0, now), now);

    std::optional<std::uint64_t> memory;
    for (const auto& [score, source] : by_score) {
        const auto state = source->audience().empty() ? Outsourcing::State::Closed : outsourcing_.state(now);
        if (state == Outsourcing::State::Open && away_.size() + returned_.size() < most_away)
            send_away(source, now);
        if (state != Outsourcing::State::Closed || memory == 0)
            continue;
        if (!memory || jobs_.size() >= most_running())
            memory = memory_for(score, now);
        if (const std::optional<Taken> taken = memory == 0 ? std::nullopt : take(source, now))
            start(*taken, *memory, now);
    }
}

std::optional<CompilerPool::Taken> CompilerPool::take(const std::shared_ptr<JobSource>& source, Time now) {
    std::optional<Job> job = source->files().front()->revision() ? source->next_job(now) : std::nullopt;
    if (!job)
        return std::nullopt;
    Taken taken(source, std::move(*job));
    if (std::ranges::count(taken.revisions, std::optional<unsigned>()) == 0)
        return taken;
    taken.cancel();
    return std::nullopt;
}

void CompilerPool::start(const Taken& taken, std::uint64_t memory, Time now) try {
    jobs_.emplace_front(taken, memory);
} catch (const Error& error) {
    taken.finish({.error = error.what()}, {}, now);
}

void CompilerPool::send_away(const std::shared_ptr<JobSource>& source, Time now) {
    std::optional<Taken> taken = take(source, now);
    if (!taken)
        return;
    if (auto ticket = outsourcing_.send(taken->job, taken->files, source->audience(), now))
        away_.push_back({std::move(*taken), std::move(*ticket)});
    else
        returned_.push_back(std::move(*taken));
}

void CompilerPool::collect(Time now) {
    const auto is_orphan = [](const Taken& taken) { return taken.source.expired(); };
    jobs_.remove_if([&](Started& started) {
        std::optional<JobResult> result = is_orphan(started) ? std::nullopt : started.worker.result(now);
        if (result) {
            crashes_ += started.worker.has_crashed();
            started.finish(std::move(*result), started.worker.cpu_time(), now);
            next_offer_ = now;
        }
        return result || is_orphan(started);
    });
    away_.remove_if([&](Away& away) {
        std::optional<Answer> answer = outsourcing_.answer(away.ticket, now);
        if (!answer)
            return is_orphan(away);
        if (answer->result.error.empty())
            away.finish(std::move(answer->result), answer->cost, now);
        else
            returned_.push_back(away);
        next_offer_ = now;
        return true;
    });
    returned_.remove_if(is_orphan);
}

void CompilerPool::step(Time now, Sources sources, bool may_work) {
    collect(now);
    if (may_work && now >= next_offer_) {
        next_offer_ = now + (jobs_.size() < most_running() ? 30ms : 200ms);
        start_jobs(now, sources);
    }
    for (unsigned place = 0; Started& started : jobs_)
        started.worker.hold(!may_work || place++ >= most_running());
}

void CompilerPool::cancel() {
    for (const Started& started : std::exchange(jobs_, {}))
        started.cancel();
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
