#include "engine/process.hpp"

#include "engine/program.hpp"
#include "engine/recent_samples.hpp"

namespace halo {

Process::~Process() {
    for (const auto& exposure : exposures)
        exposure->heirs.erase(pid);
    if (sampled)
        *sampled = {.facts = identified ? std::move(facts) : KernelFacts()};
}

bool Process::measure(Time now) {
    const std::optional<Seconds> earlier = std::exchange(cpu_time, cpu_time_of(pid));
    if (!cpu_time || !earlier)
        return false;
    const bool first = measured == first_seen;
    const double latest = (*cpu_time - *earlier) / (now - std::exchange(measured, now));
    // Heat shows at once, and outlasts a pause between bursts of work.
    cores = first || cores == 0 ? latest : (cores + latest) / 2;
    return true;
}

std::optional<ProcessStatus> Process::status() const {
    if (facts.exe.empty() || looks == 0 || (!hot() && instances.empty()))
        return std::nullopt;
    std::string why = reason;
    bool any_section = false;
    bool at_work = false;
    bool any_winner = false;
    double speedup = 1;
    for (const auto& instance : instances) {
        speedup += instance->attached() || instance->inherited() ? instance->program().saving() : 0;
        why = why.empty() ? instance->program().reason() : why;
        for (const auto& section : instance->program().sections()) {
            any_section |= section->refusal().empty();
            at_work |= !section->at_rest() && instance->program().heat().is_warm(section->root());
            any_winner |= section->has_winner() && (instance->attached() || instance->inherited());
        }
    }
    if (any_section && reason.empty())
        why = at_work || any_winner ? "" : "no new version was faster";

    std::string state = any_winner && !at_work ? "tuned" : any_section ? "tuning" : "profiling";
    if (!why.empty() && !any_winner)
        state = quarantined                                      ? "quarantined"
                : grant && grant->settings.mode == Mode::Observe ? "observed"
                                                                 : "untouched";
    return ProcessStatus{.pid = pid,
                         .uid = facts.uid,
                         .exe = facts.exe,
                         .cpu_percent = 100 * cores,
                         .state = state,
                         .reason = why.empty() ? std::nullopt : std::optional(why),
                         .policy = grant ? std::optional(grant->source) : std::nullopt,
                         .unit = facts.unit.empty() ? std::nullopt : std::optional(facts.unit),
                         .speedup = speedup};
}

} // namespace halo
