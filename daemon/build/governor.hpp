#pragma once

#include "build/budget.hpp"
#include "build/compiler_pool.hpp"
#include "build/pressure.hpp"
#include "model/status.hpp"
#include "sample/frequency.hpp"
#include "sample/sampler.hpp"

namespace halo {

/// Holds sampling, the daemon and its workers to one budget, which shrinks while the machine is under
/// pressure.
class Governor {
public:
    /// Unless it `yields_cpu`, only a lack of memory makes it back off.
    Governor(BudgetSettings settings, bool yields_cpu, Sampler& sampler, CompilerPool& compilers, Time now,
             const Fleet* fleet);

    void reconfigure(BudgetSettings settings);
    /// Takes stock of what has been spent. Pressure matters only while there is work. Returns what the daemon
    /// itself and its sampling have cost since the last call.
    Seconds account(Time now, bool working);

    [[nodiscard]] bool may_compile() const { return !budget_.exhausted() && !pressure_.lacks_memory(); }
    [[nodiscard]] bool may_work() const { return !budget_.overdrawn(); }
    /// How often the engine can afford to step while trials run.
    [[nodiscard]] Seconds shortest_tick() const;
    /// How often it can afford to check each of so many winners.
    [[nodiscard]] Seconds shortest_check_interval(std::size_t winners) const;
    void sample(SamplingNeed need, double max_slowdown);

    /// Fills in the budget and its use.
    void report(Status& status) const;

private:
    [[nodiscard]] double cores() const { return settings_.cpu * pressure_.budget_share(); }
    [[nodiscard]] Seconds spent() const;
    [[nodiscard]] Seconds overhead() const;
    [[nodiscard]] Seconds spent_by_helpers() const;

    BudgetSettings settings_;
    bool yields_cpu_;
    Sampler& sampler_;
    CompilerPool& compilers_;
    const Fleet* fleet_;
    Budget budget_;
    Pressure pressure_;
    Time next_reading_{};
    Seconds overhead_{}; ///< at the last account
};

} // namespace halo
