#include "report/process_report.hpp"

namespace halo {
namespace {

const char* word_for(const Process& process, const ModuleState& all) {
    if (all.reason.empty() || all.runs_winner)
        return all.runs_winner && !all.at_work ? "tuned" : all.has_section ? "tuning" : "profiling";
    if (process.quarantined)
        return "quarantined";
    if (process.is_held_out)
        return "held-out";
    return process.grant && process.grant->settings.mode == Mode::Observe ? "observed" : "untouched";
}

} // namespace

std::optional<ProcessStatus> status_of(const Process& process, std::span<const ModuleState> modules) {
    const KernelFacts& facts = process.facts;
    if (facts.exe.empty() || process.looks == 0 || (!process.hot() && modules.empty()))
        return std::nullopt;
    ModuleState all{.reason = process.reason};
    for (const ModuleState& module : modules) {
        all.reason = all.reason.empty() ? module.reason : all.reason;
        all.has_section |= module.has_section;
        all.at_work |= module.at_work;
        all.runs_winner |= module.runs_winner;
        all.saving += module.saving;
    }
    if (all.has_section && process.reason.empty())
        all.reason = all.at_work || all.runs_winner ? "" : "no new version was faster";

    return ProcessStatus{.pid = process.pid,
                         .uid = facts.uid,
                         .exe = facts.exe,
                         .cpu_percent = 100 * process.cores,
                         .state = word_for(process, all),
                         .reason = all.reason.empty() ? std::nullopt : std::optional(all.reason),
                         .policy = process.grant ? std::optional(process.grant->source) : std::nullopt,
                         .unit = facts.unit.empty() ? std::nullopt : std::optional(facts.unit),
                         .speedup = 1 + all.saving,
                         .container =
                             facts.container ? std::optional(facts.container->title()) : std::nullopt,
                         .container_image = kind_of(facts.container)};
}

void EndedProcesses::add(ProcessStatus last, Time now) {
    if (!last.policy)
        return;
    std::erase_if(ended_, [&](const auto& each) {
        return each.second.exe == last.exe && each.second.uid == last.uid &&
               each.second.container_image == last.container_image;
    });
    if (!last.reason)
        return;
    last.cpu_percent = 0;
    ended_.emplace_front(now, std::move(last));
    trim(now);
}

void EndedProcesses::trim(Time now) {
    while (ended_.size() > most_kept || (!ended_.empty() && now > ended_.back().first + kept_for))
        ended_.pop_back();
}

std::vector<ProcessStatus> EndedProcesses::list() const {
    std::vector<ProcessStatus> all;
    all.reserve(ended_.size());
    for (const auto& [time, status] : ended_)
        all.push_back(status);
    return all;
}

} // namespace halo
