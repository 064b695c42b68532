#pragma once

#include "build/worker.hpp"
#include "stress/module.hpp"
#include "stress/tracer.hpp"

#include <list>

namespace halo::stress {

/// Tests Halo on the descendants of a process. Whatever their speed or heat, it swaps all functions that they
/// call through random configurations. Calls wait for their code and swaps are due by counts of calls, so a
/// seed repeats the run of a deterministic program.
///
/// It attaches, profiles, compiles and places code by the daemon's own stages. Only the choice of what runs
/// is its own.
class Run {
public:
    /// `invitations` must outlive the object.
    Run(pid_t ancestor, std::uint64_t seed, PolicyLookup policy, BudgetSettings budget,
        Invitations& invitations)
        : seed_(seed), policy_(std::move(policy)), budget_(budget), invitations_(invitations),
          tracer_(ancestor) {}

    /// A step is due when one of these is readable. The second is negative while no worker runs.
    [[nodiscard]] int tracer_descriptor() const { return tracer_.descriptor(); }
    [[nodiscard]] int worker_descriptor() const { return worker_ ? worker_->descriptor() : -1; }
    void step(Time now);
    /// The descriptors for a process that has been asked to attach with this token. Throws if none has.
    Regions admit(std::string_view token);
    /// Logs what has run and what has failed.
    void report();

private:
    using Event = Tracer::Event;

    struct PlannedProgram {
        PlannedProgram(const Module& module, const TuneSettings& settings, std::uint64_t seed)
            : catalog(module.file),
              plan(catalog, std::filesystem::path(module.code.path).filename(), settings, seed) {}

        Catalog catalog;
        Plan plan;
    };

    struct StressedProcess {
        StressedProcess(pid_t pid, Time now) : process(pid, now) {}

        Process process;
        std::list<Instance> instances;
        std::list<StressedModule> modules;
        Event fault; ///< the latest
    };

    StressedProcess* process_of(pid_t thread);
    void handle(const Event& event, Time now);
    void adopt(pid_t pid, Time now);
    std::optional<Need> need_of(const Event& held, Time now);
    void serve_first(Time now);
    static void collect(StressedProcess& stressed);
    void report_fault(const StressedProcess& stressed);

    std::uint64_t seed_;
    PolicyLookup policy_;
    BudgetSettings budget_;
    Invitations& invitations_;
    ElfCache files_;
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

} // namespace halo::stress
