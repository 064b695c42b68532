// What a section tells `haloctl show`, and the ablation that finds why its winner is faster.

#include "engine/section.hpp"

#include "engine/program.hpp"

#include <cmath>

namespace halo {

SectionStory Section::story() {
    const Journey::Record& record = journey_.record();
    SectionStory story{.section = status(), .trials = record.trials};
    if (!has_winner()) {
        const Catalog& catalog = program_.catalog();
        for (const std::uint64_t member : facts_.profile.members)
            if (const FunctionRecord* function = catalog.at(member);
                function && story.notes.size() < Note::max_count)
                story.notes.push_back({.function = catalog.symbol(*function)});
        return story;
    }
    story.notes = versions_.get(champion()).image->notes;
    if (record.margin != 0) {
        story.low = speedup() / std::exp(record.margin);
        story.high = speedup() * std::exp(record.margin);
    }
    if (record.explained == champion())
        story.effects = record.effects;
    return story;
}

void Section::explain(Time now) {
    wants_ablation_ = !has_winner() || !at_rest() || !refusal_.empty();
    if (wants_ablation_)
        return;
    journey_.explain(champion(), tuner_->configuration(), knob_space(facts_.shape, program_.settings()));
    // The time at rest must not count as waiting, which would raise its rank.
    last_job_ = now;
}

bool Section::may_ablate() {
    const std::optional<Ablation>& ablation = journey_.ablation;
    // A program runs one trial at a time, and its searches come first.
    return ablation && ablation->current() && ablation->winner() == champion() && at_rest() &&
           refusal_.empty() && versions_.has(Versions::harness) &&
           std::ranges::all_of(program_.sections(), [&](const auto& each) {
               return each->at_rest() || !program_.heat().is_warm(each->root());
           });
}

std::optional<Job> Section::next_ablation_job() {
    const std::optional<Configuration> configuration = journey_.ablation->next_compile();
    if (!configuration)
        return std::nullopt;
    job_running_ = job_ablates_ = true;
    Job next = job(JobKind::Optimise);
    next.configuration = *configuration;
    return next;
}

void Section::ablation_job_finished(const Job& job, JobResult result) {
    const std::string hash = result.error.empty() ? Versions::hash(*result.image) : "";
    journey_.ablation->compiled(job.configuration, hash);
    if (!hash.empty() && journey_.ablation->variant() == hash)
        versions_.add(hash, std::move(*result.image), false);
    journey_.save_effects();
    program_.hurry();
}

} // namespace halo
