#include "report/section_report.hpp"

#include "base/digest.hpp"
#include "base/log.hpp"
#include "base/text.hpp"
#include "model/configuration_text.hpp"
#include "report/journal.hpp"
#include "shim/abi/file.hpp"

#include <cmath>

namespace halo {
namespace {

/// Of a sample's weight in the share of its winner, in the program's CPU time.
constexpr Seconds half_life = 10s;
constexpr double errors_in_interval = 1.645;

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

const char* words_for(SectionReport::Loss loss) {
    switch (loss) {
    case SectionReport::Loss::Outrun:
        return ", which is now faster";
    case SectionReport::Loss::RuledOut:
        return ", since a pin, a ban or its policy rules the winner out";
    case SectionReport::Loss::Outdated:
        return ", since a library has changed";
    case SectionReport::Loss::Unknown:
        break;
    }
    return "";
}

} // namespace

Verdict as_audit(const Verdict& gain, bool is_slower) {
    return {is_slower      ? Outcome::Won
            : gain.low > 1 ? Outcome::Lost
                           : Outcome::Tie,
            1 / gain.ratio,
            1 / gain.high,
            1 / gain.low,
            gain.pairs,
            gain.seconds};
}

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
                         .speedup = speedup(state),
                         .trials = state.trials,
                         .cpu_percent = 100 * state.cores,
                         .functions = state.functions,
                         .configuration = state.configuration,
                         .is_image = names_.key.root == 0,
                         .libraries = state.libraries,
                         .trial = state.trial,
                         .new_code_seconds = new_code_.count(),
                         .stalled = state.is_stalled,
                         .container_image = kind_of(names_.container)};
    if (state.ruling.pinned)
        status.pinned = describe(*state.ruling.pinned);
    for (const Configuration& banned : state.ruling.banned)
        status.banned.push_back(describe(banned));
    if (state.phase == Phase::Declined)
        status.reason = state.refusal;
    else if (status.state == "original")
        status.reason = state.phase == Phase::Settled ? state.refusal : "it is no longer hot";
    return status;
}

SectionStory SectionReport::story(const SectionState& state) {
    SectionStory story{.section = status(state),
                       .trials = log_.trials(),
                       .is_guests = names_.container && names_.container->owner != names_.uid};
    if (state.winner.empty())
        return story;
    if (const std::optional<Verdict> gain = books_.check().gain()) {
        story.low = gain->low;
        story.high = gain->high;
    } else if (const double margin = log_.margin(); margin != 0) {
        story.low = state.speedup / std::exp(margin);
        story.high = state.speedup * std::exp(margin);
    }
    story.effects = log_.effects_of(state.winner);
    return story;
}

double SectionReport::speedup(const SectionState& state) const {
    const std::optional<Verdict> gain = books_.check().gain();
    return gain && !state.winner.empty() ? gain->ratio : state.speedup;
}

void SectionReport::sampled(Seen seen, Seconds weight, bool has_winner) {
    books_.used(weight);
    if (seen == Seen::Winner)
        books_.ran_winner(weight);
    const double kept = has_winner ? std::exp2(-weight / half_life) : 0;
    sampled_inside_ = kept * sampled_inside_ + (seen == Seen::Nothing ? 0s : weight);
    sampled_ = kept * sampled_ + weight;
    samples_ = kept * samples_ + 1;
}

Contribution SectionReport::contribution(const SectionState& state) const {
    const Account& account = books_.account();
    Contribution part{.spent = Seconds(account.spent), .saved = Seconds(account.saved)};
    if (state.winner.empty() || sampled_ == 0s)
        return part;
    const double share = sampled_inside_ / sampled_;
    part.saving = share * (speedup(state) - 1);
    part.margin.reset();
    if (const std::optional<Verdict> gain = books_.check().gain())
        part.margin = std::hypot(share * (gain->high - gain->low) / 2,
                                 errors_in_interval * (gain->ratio - 1) *
                                     std::sqrt(std::max(share * (1 - share), 0.0) / samples_));
    return part;
}

void SectionReport::dismissed(const Verdict& verdict, const SectionState& state, Time now) {
    judged({.audit = true}, {"audit", "the original", verdict.pairs, verdict.ratio}, verdict, state, now);
}

void SectionReport::judged(const Trial& trial, const TrialStatus& status, const Verdict& verdict,
                           const SectionState& state, Time now) {
    log::debug("{}: {} {} at {:.3f} ({:.3f} to {:.3f}) in {} pairs", names_.title(),
               trial.audit ? "the original" : trial.challenger.substr(0, 8), word_for(verdict.outcome),
               verdict.ratio, verdict.low, verdict.high, verdict.pairs);
    log_.add({since_epoch(now), status, word_for(verdict.outcome), verdict.low, verdict.high, state.speedup},
             !trial.champion.empty());
    if (trial.audit && state.winner.empty())
        loss_ = Loss::Outrun;
}

void SectionReport::installed(pid_t pid, const SectionState& state) {
    const Loss loss = std::exchange(loss_, Loss::Unknown);
    if (std::exchange(announced_, state.winner) == state.winner)
        return;
    events_.note({announced_.empty() ? Change::Kind::Reverted : Change::Kind::Swapped, id_});
    if (announced_.empty())
        journal(Event::Reverted, status(state), pid,
                fmt::format("{}: back on the original code{}", names_.title(), words_for(loss)));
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
