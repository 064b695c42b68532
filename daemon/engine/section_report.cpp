// What a section says of itself: to `status`, the ledger and the journal, and to whoever asks after a crash.

#include "engine/section.hpp"

#include "engine/journal.hpp"
#include "engine/program.hpp"

#include <cmath>

namespace halo {

void Section::sampled(Seen seen, Seconds weight) {
    constexpr Seconds half_life = 3s; // of the program's CPU time
    if (seen == Seen::Winner)
        services_.saved += weight * (speedup() - 1);
    const double kept = has_winner() ? std::exp2(-weight / half_life) : 0;
    sampled_inside_ = kept * sampled_inside_ + (seen == Seen::Nothing ? 0s : weight);
    sampled_ = kept * sampled_ + weight;
}

double Section::saving() const {
    return sampled_ > 0s ? sampled_inside_ / sampled_ * (speedup() - 1) : 0;
}

std::string Section::title() const {
    return fmt::format("{} in {}", name_, std::filesystem::path(program_.exe()).filename().string());
}

SectionStatus Section::status() const {
    SectionStatus status{.id = id_,
                         .uid = program_.uid(),
                         .exe = program_.exe(),
                         .root = name_,
                         .state = profiled() ? "tuning" : "profiling",
                         .speedup = speedup(),
                         .trials = tuner_ ? tuner_->trials() : 0,
                         .cpu_percent = 100 * program_.cores_of(root_),
                         .functions = facts_.shape.functions,
                         .configuration = has_winner() ? describe(tuner_->configuration()) : ""};
    if (at_rest() || !program_.heat().is_warm(root_))
        status.state = has_winner() ? "tuned" : "original";
    if (!refusal_.empty()) {
        status.state = has_winner() ? "tuned" : "declined";
        status.reason = refusal_;
    } else if (status.state == "original") {
        const auto* attempts = tuner_ ? &tuner_->history().generation.attempts : nullptr;
        const bool all_failed =
            at_rest() && !attempts->empty() && tuner_->history().generation.versions.empty();
        status.reason = all_failed  ? attempts->front().failure
                        : at_rest() ? "no new version was faster"
                                    : "it is no longer hot";
    }
    if (const auto* racing = trial_ ? std::get_if<Racing>(&purpose_) : nullptr)
        status.race = status_of(*racing);
    return status;
}

RaceStatus Section::status_of(const Racing& racing) const {
    return {.purpose = racing.ablates      ? "ablation"
                       : racing.race.audit ? "audit"
                                           : "challenge",
            .challenger = racing.race.audit ? "the original" : describe_version(racing.race.challenger),
            .pairs = racing.pairs,
            .ratio = racing.seconds[1] > 0 ? racing.seconds[0] / racing.seconds[1] : 1};
}

std::string Section::describe_version(const std::string& version) const {
    if (version.empty())
        return "timing only";
    if (version == champion())
        return describe(tuner_->configuration());
    if (version == counter_name_)
        return "instrumented";
    if (const auto& ablation = journey_.ablation; ablation && version == ablation->variant())
        return fmt::format("the winner with {}={}", ablation->current()->knob, ablation->current()->instead);
    const std::vector<Attempt>& attempts = tuner_->history().generation.attempts;
    const auto attempt = std::ranges::find(attempts, version, &Attempt::hash);
    return attempt == attempts.end() ? "timing only" : describe(attempt->configuration);
}

void Section::expose(Instance& instance, const std::string& version, bool on_trial) const {
    const Placement* placed = instance.placement(number_, version);
    instance.exposure().note({.section = id_,
                              .root = name_,
                              .configuration = describe_version(version),
                              .range = placed ? AddressRange{placed->start, placed->end} : AddressRange(),
                              .on_trial = on_trial});
}

void Section::inherited_by(Instance& instance) {
    expose(instance, champion(), false);
    announced_ = champion();
}

void Section::announce(pid_t pid) {
    if (std::exchange(announced_, champion()) == champion())
        return;
    services_.changed({has_winner() ? Change::Kind::Swapped : Change::Kind::Reverted, id_});
    if (has_winner())
        journal(Event::Swapped, status(), pid,
                fmt::format("{}: swapped in new code, {:.2f}x as fast as the original ({})", title(),
                            speedup(), describe(tuner_->configuration())));
    else
        journal(Event::Reverted, status(), pid,
                fmt::format("{}: back on the original code, which is now faster", title()));
}

void Section::taken_from(pid_t pid, std::string_view cause, bool was_last) {
    if (announced_.empty())
        return;
    services_.changed({Change::Kind::Reverted, id_});
    journal(Event::Reverted, status(), pid,
            fmt::format("{}: PID {} is back on the original code: {}", title(), pid, cause));
    if (was_last)
        announced_.clear();
}

} // namespace halo
