#include "engine/stress.hpp"

#include "base/log.hpp"
#include "compile/worker.hpp"
#include "engine/program.hpp"
#include "engine/stress_module.hpp"
#include "engine/stress_tracer.hpp"

#include <unistd.h>

#include <csignal>
#include <list>

namespace halo::stress {
namespace {

using Event = Tracer::Event;

/// Far less than in tuning: a random configuration often makes a pass run away.
constexpr Seconds compile_limit = 10s;
constexpr Seconds limit_for_instruction = 1ms;

struct PlannedProgram {
    PlannedProgram(const std::string& key, const Module& module, const Process& first, Services& services,
                   std::uint64_t seed, Time now)
        : program(key, module.file, first, services, now),
          plan(program.catalog(), std::filesystem::path(module.code.path).filename(), first.grant->settings,
               seed) {}

    Program program; ///< never stepped; an Instance needs one
    Plan plan;
};

struct StressedProcess {
    StressedProcess(pid_t pid, Time now) : process(pid, now) {}

    Process process;
    std::list<StressedModule> modules;
    Event fault; ///< the latest
};

class StressEngine final : public Engine {
public:
    StressEngine(EngineOptions options, std::uint64_t seed)
        : options_(std::move(options)), seed_(seed),
          services_(options_.state_directory, options_.sockets, true), tracer_(*options_.ancestor) {
        log::info("stress: seed={}", seed);
    }

    [[nodiscard]] std::vector<int> descriptors() const override {
        return worker_ ? std::vector{tracer_.descriptor(), worker_->descriptor()}
                       : std::vector{tracer_.descriptor()};
    }

    Time step(Time now) override {
        if (std::optional<JobResult> result = worker_ ? worker_->result(now) : std::nullopt) {
            log::debug("stress: {}: job {} took {:.2f} s", compile_.plan->title(*compile_.subject),
                       static_cast<int>(compile_.job.kind), worker_->cpu_time().count());
            compile_.plan->job_finished(*compile_.subject, compile_.job, std::move(*result));
            worker_.reset();
        }
        while (const std::optional<Event> event = tracer_.next())
            handle(*event, now);
        while (!worker_ && !held_.empty())
            serve_first(now);
        return now + 1s;
    }

    Time answer_knocks(Time now) override { return services_.knocks.step(now); }

    Regions attach(std::string_view token) override {
        for (auto& [pid, stressed] : processes_)
            for (const auto& instance : stressed.process.instances)
                if (std::optional<Regions> regions = instance->admit(token))
                    return std::move(*regions);
        throw Error("halod has not asked this process to attach");
    }

    void shut_down() override {
        for (auto& [pid, stressed] : processes_)
            collect(stressed);
        Tally total;
        for (const auto& [key, planned] : programs_)
            planned.plan.report(total);
        log::info("stress: total: seed={} processes={} faults={} {}", seed_, started_, faults_,
                  total.describe());
    }

    [[nodiscard]] Status status() const override { return {.pid = getpid()}; }
    void pause() override { refuse(); }
    void resume() override { refuse(); }
    void revert(const std::string&) override { refuse(); }
    void forget(const std::string&) override { refuse(); }
    void reconfigure(BudgetSettings, PolicyLookup) override { refuse(); }

private:
    static void refuse() { throw Error("a run with --stress takes no commands"); }

    /// Null also for the child of a fork, which keeps the code that it was born with.
    StressedProcess* process_of(pid_t thread) {
        for (auto& [pid, stressed] : processes_)
            if (tgkill(pid, thread, 0) == 0)
                return &stressed;
        return nullptr;
    }

    void handle(const Event& event, Time now) {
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

    void adopt(pid_t pid, Time now) try {
        StressedProcess& stressed = processes_.try_emplace(pid, pid, now).first->second;
        Process& process = stressed.process;
        process.cores = 1; // or it would count as idle while it is held
        process.facts = kernel_facts(pid);
        process.grant = options_.policy(process.facts);
        process.image.emplace(pid, services_.files);
        // A copy, since making an instance refreshes the image.
        for (const Module& module : std::vector(process.image->modules())) {
            if (!Catalog::built_with_halo(*module.file) || !process.grant ||
                process.grant->settings.mode != Mode::Tune)
                continue;
            const std::string key =
                Program::key_of(*module.file, process.facts.uid, process.grant->settings, services_);
            auto& [program, plan] =
                programs_.try_emplace(key, key, module, process, services_, seed_, now).first->second;
            program.offer(module.file);
            process.instances.push_back(std::make_shared<Instance>(process, program, module, services_));
            stressed.modules.emplace_back(*process.instances.back(), plan);
        }
        started_ += !stressed.modules.empty();
    } catch (const Error& error) {
        log::warning("stress: process {}: {}", pid, error.what());
    }

    std::optional<Need> need_of(const Event& held, Time now) try {
        if (StressedProcess* stressed = process_of(held.thread))
            for (StressedModule& module : stressed->modules)
                if (auto need =
                        held.kind == Event::Kind::Started ? module.start(now) : module.serve(held.address))
                    return need;
        return std::nullopt;
    } catch (const OutOfReach&) {
        return std::nullopt;
    } catch (const Error& error) {
        log::warning("stress: thread {}: {}", held.thread, error.what());
        return std::nullopt;
    }

    void serve_first(Time now) {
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
            const Seconds limit =
                compile_limit + compile_.job.section.shape.instructions * limit_for_instruction;
            worker_.emplace(compile_.job, compile_.plan->catalog().file().descriptor(),
                            WorkerLimits{limit, options_.budget.memory});
        }
    }

    static void collect(StressedProcess& stressed) try {
        for (StressedModule& module : stressed.modules)
            module.collect();
    } catch (const Error& error) {
        log::debug("stress: process {}: {}", stressed.process.pid, error.what());
    }

    void report_fault(const StressedProcess& stressed) {
        if (stressed.modules.empty())
            return;
        ++faults_;
        log::warning("stress: {} (PID {}) died of SIG{}", stressed.process.facts.exe, stressed.process.pid,
                     sigabbrev_np(stressed.fault.signal));
        for (const StressedModule& module : stressed.modules)
            module.report_fault(stressed.fault.address);
    }

    EngineOptions options_;
    std::uint64_t seed_;
    Services services_;
    Tracer tracer_;
    // Processes refer to their programs, so they end first.
    std::map<std::string, PlannedProgram> programs_;
    std::map<pid_t, StressedProcess> processes_;
    std::list<Event> held_; ///< the first is served when no job runs
    std::list<Event> away_; ///< on a detour
    Need::Compile compile_{};
    std::optional<Worker> worker_;
    unsigned started_ = 0;
    unsigned faults_ = 0;
};

} // namespace
} // namespace halo::stress

std::unique_ptr<halo::Engine> halo::start_stress(EngineOptions options, std::uint64_t seed) {
    return std::make_unique<stress::StressEngine>(std::move(options), seed);
}
