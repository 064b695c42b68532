#pragma once

#include "compile/worker.hpp"
#include "engine/program.hpp"
#include "schedule/budget.hpp"

#include <list>

namespace halo {

/// Spends the CPU budget on the sections that rank highest.
class CompilerPool {
public:
    CompilerPool(BudgetSettings settings, Time now);

    void reconfigure(BudgetSettings settings);
    [[nodiscard]] const BudgetSettings& settings() const { return settings_; }

    /// Hands in the finished jobs, holds the others while the budget is exhausted, and starts new ones for
    /// `programs`. Returns whether any is running.
    bool step(Time now, std::span<Program* const> programs);
    [[nodiscard]] std::vector<int> descriptors() const;
    /// Of halod and all its workers so far.
    [[nodiscard]] Seconds cpu_time() const;

private:
    struct Running {
        Running(const std::shared_ptr<Section>& section, Job job, const Descriptor& file, WorkerLimits limits)
            : section(section), job(std::move(job)), worker(this->job, file, limits) {}

        std::weak_ptr<Section> section;
        Job job;
        Worker worker;
    };

    void start_jobs(Time now, std::span<Program* const> programs);
    [[nodiscard]] unsigned most_workers() const;

    BudgetSettings settings_;
    std::list<Running> running_;
    Budget budget_;
    Time next_offer_{};
};

} // namespace halo
