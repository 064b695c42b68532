#include "build/governor.hpp"

#include "base/cpu_time.hpp"
#include "base/log.hpp"
#include "base/resident_memory.hpp"

#include <unistd.h>

#include <thread>

namespace halo {
namespace {

constexpr Seconds reading_interval = 1s;
/// A step costs some 300 us, which is to stay a small part of the budget.
constexpr Seconds tick_for_one_core = 5ms;
constexpr Seconds cost_of_check = 1ms;
constexpr double share_for_checks = 0.3;

Seconds usage_of(int who) {
    rusage usage{};
    getrusage(who, &usage);
    return cpu_time_of(usage);
}

} // namespace

Governor::Governor(BudgetSettings settings, bool yields_cpu, Sampler& sampler, CompilerPool& compilers,
                   Time now, const Fleet* fleet)
    : settings_(settings), yields_cpu_(yields_cpu), sampler_(sampler), compilers_(compilers), fleet_(fleet),
      budget_(settings.cpu, now, 0s) {}

void Governor::reconfigure(BudgetSettings settings) {
    settings_ = settings;
    compilers_.reconfigure(settings);
}

Seconds Governor::spent() const {
    return overhead() + spent_by_helpers();
}

Seconds Governor::overhead() const {
    return usage_of(RUSAGE_SELF) + sample_cost * sampler_.samples();
}

Seconds Governor::spent_by_helpers() const {
    return usage_of(RUSAGE_CHILDREN) + compilers_.cpu_time() + (fleet_ ? fleet_->cpu_time() : 0s);
}

Seconds Governor::account(Time now, bool working) {
    const Seconds earlier = std::exchange(overhead_, overhead());
    budget_.account(now, overhead_ + spent_by_helpers());
    if (!working) {
        pressure_ = {};
        next_reading_ = {};
    } else if (now >= next_reading_) {
        next_reading_ = now + reading_interval;
        const bool lacked_memory = std::exchange(pressure_, Pressure::read()).lacks_memory();
        if (!yields_cpu_)
            pressure_.cpu = 0;
        if (pressure_.lacks_memory() && !lacked_memory)
            log::info("{}", pressure_.describe());
    }
    if (pressure_.lacks_memory())
        compilers_.cancel();
    budget_.set_cores(cores());
    return overhead_ - earlier;
}

Seconds Governor::shortest_check_interval(std::size_t winners) const {
    return winners * cost_of_check / (share_for_checks * cores());
}

Seconds Governor::shortest_tick() const {
    return std::clamp<Seconds>(tick_for_one_core / cores(), 10ms, 200ms);
}

void Governor::sample(SamplingNeed need, double max_slowdown) {
    static const unsigned cpus = std::thread::hardware_concurrency();
    // The budget's share moves each second, and a change of frequency restarts the timers.
    sampler_.set_frequency(
        sampling_frequency(need, {.cpus = cpus, .budget = settings_.cpu, .max_slowdown = max_slowdown}));
}

void Governor::report(Status& status) const {
    status.budget_cpu = settings_.cpu;
    status.budget_memory = settings_.memory;
    status.compiler_crashes = compilers_.crashes();
    status.cpu_seconds = spent().count();
    status.cpu_percent = 100 * budget_.recent_use();
    status.memory = resident_memory_of(getpid()) + compilers_.resident_memory();
    if (std::string why = pressure_.describe(); !why.empty())
        status.backing_off = std::move(why);
    else if (budget_.overdrawn())
        status.backing_off = "the budget is overdrawn, so all tuning waits; raise budget.cpu if this lasts";
}

} // namespace halo
