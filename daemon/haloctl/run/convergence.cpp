#include "haloctl/run/convergence.hpp"

#include "haloctl/text/words.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace halo {
namespace {

/// halod looks for further sections at about this interval.
constexpr Seconds rest_to_converge = 2s;
/// With no section: if halod gives a reason for each program, and if it is still looking.
constexpr Seconds short_patience = 5s;
constexpr Seconds long_patience = 45s;
constexpr Seconds shortest_hot_run = 15ms;
constexpr double trials_at_half_way = 10;

bool is_at_rest(const SectionStatus& section) {
    return section.state != "profiling" && section.state != "tuning";
}

} // namespace

void Convergence::see(Status status, const std::function<bool(pid_t)>& is_own, Time now) {
    for (const auto* list : {&status.ended, &status.processes})
        for (const ProcessStatus& process : *list)
            if (!is_own || is_own(process.pid))
                programs_[{process.exe, process.uid}] = process;
    const auto is_foreign = [&](const auto& entry) {
        return is_own && !programs_.contains({entry.exe, entry.uid});
    };
    std::erase_if(status.sections, is_foreign);
    std::erase_if(status.quarantined, is_foreign);
    status.processes.clear();
    status.ended.clear();
    for (const auto& [program, process] : programs_)
        status.processes.push_back(process);
    status_ = std::move(status);

    now_ = now;
    if (has_tunable_section() && std::ranges::all_of(status_.sections, is_at_rest))
        at_rest_since_ = at_rest_since_.value_or(now);
    else
        at_rest_since_.reset();
}

void Convergence::ran(Seconds length) {
    ++runs_;
    all_runs_ += length;
}

bool Convergence::is_over() const {
    if (has_tunable_section())
        return at_rest_since_ && now_ >= *at_rest_since_ + rest_to_converge;
    const bool explained = std::ranges::all_of(
        status_.processes, [](const ProcessStatus& process) { return process.reason.has_value(); });
    return now_ >= started_ + (explained ? short_patience : long_patience);
}

bool Convergence::has_tunable_section() const {
    return std::ranges::any_of(status_.sections,
                               [](const SectionStatus& section) { return section.state != "declined"; });
}

std::string Convergence::why_nothing() const {
    if (runs_ != 0 && all_runs_ / runs_ < shortest_hot_run)
        return fmt::format("a run takes {:.0f} ms, and one under about 15 ms is too short to tune; give "
                           "each run more work",
                           all_runs_ / runs_ / 1ms);
    if (status_.processes.empty())
        return "no process of the command was hot; one must be busy for over about 15 ms";
    const auto hottest = std::ranges::max_element(status_.processes, {}, &ProcessStatus::cpu_percent);
    return fmt::format("{}: {}", file_name(hottest->exe),
                       hottest->reason.value_or("no section of it has been found; let it run for longer"));
}

double Convergence::share() const {
    double done = 0;
    for (const SectionStatus& section : status_.sections)
        done += is_at_rest(section) ? 1 : section.trials / (section.trials + trials_at_half_way);
    return done / std::max<std::size_t>(status_.sections.size(), 1);
}

std::string Convergence::progress() const {
    const std::string runs = fmt::format("run {}, {}", runs_ + 1, span((now_ - started_) / 1s));
    if (status_.sections.empty())
        return runs + ", looking for hot code";
    unsigned trials = 0;
    for (const SectionStatus& section : status_.sections)
        trials += section.trials;
    return fmt::format("{}, {}, {:.2f}x, {} of {} done", runs, counted(trials, "trial"),
                       status_.sections.front().speedup, std::ranges::count_if(status_.sections, is_at_rest),
                       counted(status_.sections.size(), "section"));
}

} // namespace halo
