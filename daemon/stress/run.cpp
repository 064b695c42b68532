#include "stress/run.hpp"

#include "admit/admission.hpp"
#include "base/log.hpp"
#include "build/jobs.hpp"

#include <csignal>

namespace halo::stress {
namespace {

/// Far less than in tuning: a random configuration often makes a pass run away.
constexpr Seconds compile_limit = 10s;
constexpr Seconds limit_for_instruction = 1ms;

} // namespace

void Run::step(Time now) {
    if (std::optional<JobResult> result = worker_ ? worker_->result(now) : std::nullopt) {
        log::debug("{}: job {} took {:.2f} s", compile_.plan->title(*compile_.subject),
                   static_cast<int>(compile_.job.kind), worker_->cpu_time().count());
        compile_.plan->job_finished(*compile_.subject, compile_.job,
                                    checked(compile_.job, std::move(*result)));
        worker_.reset();
    }
    while (const std::optional<Event> event = tracer_.next())
        handle(*event, now);
    while (!worker_ && !held_.empty())
        serve_first(now);
}

Regions Run::admit(std::string_view token) {
    for (auto& [pid, stressed] : processes_)
        for (Instance& instance : stressed.instances)
            if (std::optional<Regions> regions = instance.admit(token))
                return std::move(*regions);
    throw Error("this process has not been asked to attach");
}

void Run::report() {
    for (auto& [pid, stressed] : processes_)
        collect(stressed);
    Tally total;
    for (const auto& [key, planned] : programs_)
        planned.plan.report(total);
    log::info("total: seed={} processes={} faults={} {}", seed_, started_, faults_, total.describe());
}

/// Null also for the child of a fork, which keeps the code that it was born with.
Run::StressedProcess* Run::process_of(pid_t thread) {
    for (auto& [pid, stressed] : processes_)
        if (tgkill(pid, thread, 0) == 0)
            return &stressed;
    return nullptr;
}

void Run::handle(const Event& event, Time now) {
    const auto is_its = [&](const Event& held) { return held.thread == event.thread; };
    switch (event.kind) {
    case Event::Kind::Started:
        adopt(event.thread, now);
        [[fallthrough]];
    case Event::Kind::Held:
        held_.push_back(event);
        break;
    case Event::Kind::Returned:
        held_.splice(held_.begin(), away_, std::ranges::find_if(away_, is_its));
        break;
    case Event::Kind::Faulted:
    case Event::Kind::Exiting:
        held_.remove_if(is_its);
        if (StressedProcess* stressed = process_of(event.thread)) {
            collect(*stressed);
            if (event.kind == Event::Kind::Faulted)
                stressed->fault = event;
        }
        Tracer::resume(event.thread, event.signal);
        break;
    case Event::Kind::Gone:
        held_.remove_if(is_its);
        away_.remove_if(is_its);
        if (const auto node = processes_.extract(event.thread);
            node && event.signal != 0 && event.signal == node.mapped().fault.signal)
            report_fault(node.mapped());
    }
}

void Run::adopt(pid_t pid, Time now) try {
    StressedProcess& stressed = processes_.try_emplace(pid, pid, now).first->second;
    Process& process = stressed.process;
    process.cores = 1; // or it would count as idle while it is held
    process.facts = kernel_facts(pid);
    process.grant = policy_(process.facts);
    if (!process.grant || process.grant->settings.mode != Mode::Tune)
        return;
    const TuneSettings& settings = process.grant->settings;
    process.image.emplace(pid, files_);
    // A copy, since making an instance refreshes the image.
    for (const Module& module : std::vector(process.image->modules())) {
        if (!Catalog::built_with_halo(*module.file))
            continue;
        const std::string key = program_key(*module.file, terms_of(process.facts, settings));
        auto& [catalog, plan] = programs_.try_emplace(key, module, settings, seed_).first->second;
        catalog.offer(module.file);
        const Instance::Owner owner{catalog, key, [](std::uint64_t) { return false; }};
        stressed.modules.emplace_back(stressed.instances.emplace_back(process, module, owner, invitations_),
                                      plan);
    }
    started_ += !stressed.modules.empty();
} catch (const Error& error) {
    log::warning("process {}: {}", pid, error.what());
}

std::optional<Need> Run::need_of(const Event& held, Time now) try {
    if (StressedProcess* stressed = process_of(held.thread))
        for (StressedModule& module : stressed->modules)
            if (auto need =
                    held.kind == Event::Kind::Started ? module.start(now) : module.serve(held.address))
                return need;
    return std::nullopt;
} catch (const OutOfReach&) {
    return std::nullopt;
} catch (const Error& error) {
    log::warning("thread {}: {}", held.thread, error.what());
    return std::nullopt;
}

void Run::serve_first(Time now) {
    const pid_t thread = held_.front().thread;
    std::optional<Need> need = need_of(held_.front(), now);
    if (!need) {
        Tracer::resume(thread);
        held_.pop_front();
    } else if (need->detour) {
        tracer_.detour(thread, need->detour->from, need->detour->until);
        away_.splice(away_.end(), held_, held_.begin());
    } else {
        compile_ = std::move(*need->compile);
        const Seconds limit = compile_limit + compile_.job.section.shape.instructions * limit_for_instruction;
        worker_.emplace(compile_.job, compile_.files.front()->descriptor(),
                        WorkerLimits{limit, budget_.memory}, further_descriptors(compile_.files));
    }
}

void Run::collect(StressedProcess& stressed) try {
    for (StressedModule& module : stressed.modules)
        module.collect();
} catch (const Error& error) {
    log::debug("process {}: {}", stressed.process.pid, error.what());
}

void Run::report_fault(const StressedProcess& stressed) {
    if (stressed.modules.empty())
        return;
    ++faults_;
    log::warning("{} (PID {}) died of SIG{}", stressed.process.facts.exe, stressed.process.pid,
                 sigabbrev_np(stressed.fault.signal));
    for (const StressedModule& module : stressed.modules)
        module.report_fault(stressed.fault.address);
}

} // namespace halo::stress
