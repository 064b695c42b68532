#include "report/section_report.hpp"

#include "base/digest.hpp"
#include "base/log.hpp"
#include "base/text.hpp"
#include "model/configuration_text.hpp"
#include "report/journal.hpp"
#include "select/heat.hpp"
#include "shim/abi/file.hpp"

#include <cmath>

namespace halo {
namespace {

const char* word_for(Outcome outcome) {
    return outcome == Outcome::Won ? "won" : outcome == Outcome::Lost ? "lost" : "tied";
}

const char* word_for(const SectionState& state) {
    if (state.is_warm && !is_at_rest(state.phase))
        return state.phase == Phase::Searching ? "tuning" : "profiling";
    if (!state.winner.empty())
        return "tuned";
    return state.phase == Phase::Declined ? "declined" : "original";
}

} // namespace

std::string why_none_won(const History& history) {
    const Generation& generation = history.generation;
    const bool all_failed = !generation.attempts.empty() && generation.versions.empty();
    return all_failed ? generation.attempts.front().failure : "no new version was faster";
}

std::string describe_root(const Catalog& catalog, const FunctionRecord& root) {
    const std::string symbol = catalog.symbol(root);
    return guarded_short_name(root.is_loop() ? symbol.substr(0, symbol.rfind(abi::loop_suffix)) : symbol);
}

std::string describe_code(const std::string& hash, const History& history) {
    if (hash == history.champion)
        return describe(history.champion_configuration);
    const std::vector<Attempt>& attempts = history.generation.attempts;
    const auto attempt = std::ranges::find(attempts, hash, &Attempt::hash);
    return attempt == attempts.end() ? "timing only" : describe(attempt->configuration);
}

std::vector<Note> notes_naming(std::span<const std::uint64_t> functions, const Catalog& catalog) {
    std::vector<Note> notes;
    for (const std::uint64_t entry : functions)
        if (const FunctionRecord* function = catalog.at(entry); function && notes.size() < Note::max_count)
            notes.push_back({.function = catalog.symbol(*function)});
    return notes;
}

std::string SectionNames::id() const {
    return digest(fmt::format("{}/{}", key.program, key.root)).substr(0, 12);
}

std::string SectionNames::title() const {
    if (key.root == 0)
        return root;
    return fmt::format("{} in {}", root, std::filesystem::path(exe).filename().string());
}

SectionStatus SectionReport::status(const SectionState& state) const {
    SectionStatus status{.id = id_,
                         .uid = names_.uid,
                         .exe = names_.exe,
                         .root = names_.root,
                         .state = word_for(state),
                         .speedup = state.speedup,
                         .trials = state.trials,
                         .cpu_percent = 100 * state.cores,
                         .functions = state.functions,
                         .configuration = state.configuration,
                         .is_image = names_.key.root == 0,
                         .libraries = state.libraries,
                         .trial = state.trial};
    if (state.phase == Phase::Declined)
        status.reason = state.refusal;
    else if (status.state == "original")
        status.reason = state.phase == Phase::Settled ? state.refusal : "it is no longer hot";
    return status;
}

SectionStory SectionReport::story(const SectionState& state) {
    SectionStory story{.section = status(state), .trials = log_.trials()};
    if (state.winner.empty())
        return story;
    if (const double margin = log_.margin(); margin != 0) {
        story.low = state.speedup / std::exp(margin);
        story.high = state.speedup * std::exp(margin);
    }
    story.effects = log_.effects_of(state.winner);
    return story;
}

void SectionReport::sampled(Seen seen, Seconds weight, std::optional<double> speedup) {
    if (seen == Seen::Winner)
        events_.note_saving(weight * (speedup.value_or(1) - 1));
    const double kept = speedup ? std::exp2(-weight / Heat::half_life) : 0;
    sampled_inside_ = kept * sampled_inside_ + (seen == Seen::Nothing ? 0s : weight);
    sampled_ = kept * sampled_ + weight;
}

double SectionReport::saving(double speedup) const {
    return sampled_ > 0s ? sampled_inside_ / sampled_ * (speedup - 1) : 0;
}

void SectionReport::took_turns(Seconds saved, Seconds lost) {
    events_.note_saving(saved);
    events_.note_loss(lost);
}

void SectionReport::judged(const Trial& trial, const TrialStatus& status, const Verdict& verdict,
                           const SectionState& state, Time now) {
    log::debug("{}: {} {} at {:.3f} ({:.3f} to {:.3f}) in {} pairs", names_.title(),
               trial.audit ? "the original" : trial.challenger.substr(0, 8), word_for(verdict.outcome),
               verdict.ratio, verdict.low, verdict.high, verdict.pairs);
    log_.add({since_epoch(now), status, word_for(verdict.outcome), verdict.low, verdict.high, state.speedup},
             !trial.champion.empty());
}

void SectionReport::installed(pid_t pid, const SectionState& state) {
    if (std::exchange(announced_, state.winner) == state.winner)
        return;
    events_.note({announced_.empty() ? Change::Kind::Reverted : Change::Kind::Swapped, id_});
    if (announced_.empty())
        journal(Event::Reverted, status(state), pid,
                fmt::format("{}: back on the original code, which is now faster", names_.title()));
    else
        journal(Event::Swapped, status(state), pid,
                fmt::format("{}: swapped in new code, {:.2f}x as fast as the original ({})", names_.title(),
                            state.speedup, state.configuration));
}

void SectionReport::taken_from(pid_t pid, std::string_view cause, bool was_last, const SectionState& state) {
    if (announced_.empty())
        return;
    events_.note({Change::Kind::Reverted, id_});
    journal(Event::Reverted, status(state), pid,
            fmt::format("{}: PID {} is back on the original code: {}", names_.title(), pid, cause));
    if (was_last)
        announced_.clear();
}

} // namespace halo
