#pragma once

#include "base/clock.hpp"
#include "base/container.hpp"
#include "elf/catalog.hpp"
#include "model/history.hpp"
#include "model/phase.hpp"
#include "model/trial.hpp"
#include "report/books.hpp"
#include "report/gains.hpp"
#include "report/trial_log.hpp"
#include "store/store.hpp"

#include <span>

namespace halo {

/// Work that has made no progress for this long has stalled.
inline constexpr Seconds stalled_after = 2min;
inline constexpr char not_approved[] =
    "its policy has mode = \"approved\", and no stored winner of it is pinned";

/// How people and the store know a section.
struct SectionNames {
    SectionKey key;
    uid_t uid = 0;
    std::string exe;
    std::string root; ///< demangled
    std::optional<Container> container;

    [[nodiscard]] std::string id() const;
    [[nodiscard]] std::string title() const;
};

/// A section, or a hot set, at one moment.
struct SectionState {
    Phase phase = Phase::Instrumenting;
    std::string refusal; ///< why it is declined, or why it has settled on the original code
    std::string winner;  ///< empty for the original code
    std::string configuration;
    double speedup = 1; ///< by its trials
    unsigned trials = 0;
    bool is_warm = false;
    double cores = 0;
    unsigned functions = 0;
    std::vector<std::string> libraries;
    std::optional<TrialStatus> trial;
    bool is_stalled = false;
    Ruling ruling;
};

/// The standing check's finding, as an audit would have given it: on the original, against the winner.
Verdict as_audit(const Verdict& gain, bool is_slower);

/// Why a search has ended with no winner.
std::string why_none_won(const History& history);

/// The name of a root, for people. A loop has that of the function which holds it.
std::string describe_root(const Catalog& catalog, const FunctionRecord& root);
/// The configuration that a search has made this code from, for people.
std::string describe_code(const std::string& hash, const History& history);
/// For a section with no winner, whose notes only say which functions it has.
std::vector<Note> notes_naming(std::span<const std::uint64_t> functions, const Catalog& catalog);

/// What a section says of itself: to `haloctl`, the ledger, the bus and the journal.
class SectionReport {
public:
    /// What a sample's stack holds of the section's code.
    enum class Seen : std::uint8_t { Nothing, Experiment, Winner };
    /// Why a winner has gone.
    enum class Loss : std::uint8_t { Unknown, Outrun, RuledOut, Outdated };

    /// Both references must outlive the object.
    SectionReport(SectionNames names, Store& store, Events& events)
        : names_(std::move(names)), id_(names_.id()), events_(events), log_(store, names_.key),
          books_(store, names_.key, events) {}

    [[nodiscard]] const SectionNames& names() const { return names_; }
    [[nodiscard]] const std::string& id() const { return id_; }
    [[nodiscard]] TrialLog& log() { return log_; }
    [[nodiscard]] Books& books() { return books_; }
    [[nodiscard]] const Books& books() const { return books_; }
    [[nodiscard]] SectionStatus status(const SectionState& state) const;
    /// All but the notes.
    [[nodiscard]] SectionStory story(const SectionState& state);

    /// The winner's by its standing check, or else by its trials.
    [[nodiscard]] double speedup(const SectionState& state) const;
    /// Takes each sample of the program.
    void sampled(Seen seen, Seconds weight, bool has_winner);
    /// One of those fell in the winner's own code.
    void sampled_new_code(Seconds weight) { new_code_ += weight; }
    /// With all that is known of its winner, and of its account.
    [[nodiscard]] Contribution contribution(const SectionState& state) const;
    /// The standing check has taken the winner out. `state` is from after that.
    void dismissed(const Verdict& verdict, const SectionState& state, Time now);
    /// `state` is from after the verdict.
    void judged(const Trial& trial, const TrialStatus& status, const Verdict& verdict,
                const SectionState& state, Time now);

    /// The winner has gone without a verdict, which is told once a process is back on its original code.
    void lost_winner(Loss loss) { loss_ = loss; }

    /// A process runs the winner, or the original code if there is none. Only a change is told.
    void installed(pid_t pid, const SectionState& state);
    /// A process came with this winner in, which is no news.
    void inherited(std::string winner) { announced_ = std::move(winner); }
    /// A process has been put back on its original code.
    void taken_from(pid_t pid, std::string_view cause, bool was_last, const SectionState& state);

private:
    SectionNames names_;
    std::string id_;
    Events& events_;
    TrialLog log_;
    Books books_;
    std::string announced_; ///< the winner that was last said to be in
    Loss loss_ = Loss::Unknown;

    /// Fading sums of the samples since it has had a winner: those in its code, and all.
    Seconds sampled_inside_{};
    Seconds sampled_{};
    double samples_ = 0;
    Seconds new_code_{};
};

} // namespace halo
