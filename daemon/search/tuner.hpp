#pragma once

#include "base/clock.hpp"
#include "model/history.hpp"
#include "model/settings.hpp"
#include "model/trial.hpp"
#include "search/pool.hpp"
#include "search/strategy.hpp"

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <vector>

namespace halo {

struct TunerOptions {
    Strategy strategy = Strategy::Adaptive;
    KnobSpace space;
    std::vector<Configuration> first;    ///< each is tried, however long that takes
    std::vector<Configuration> openings; ///< tried next, while patience lasts
    Surrogate surrogate;
    std::uint64_t seed = 0;
};

/// Manages the search of one section: what to compile, what to try, and when to stop.
///
/// Ask next_compile() and next_trial() a few times a second; a refusal is cheap. Each configuration handed
/// out is answered by compiled(), failed() or cancelled(), and each trial, one at a time, by judged() or
/// abandoned(). Other answers are ignored.
class Tuner {
public:
    /// Goes on from `history`, whose champion is used at once.
    Tuner(TunerOptions options, Time now, History history = {});

    std::optional<Configuration> next_compile(Time now);
    void compiled(const Configuration& configuration, const std::string& hash, double cpu_seconds);
    /// The compiler crashed or timed out. The configuration is not tried again.
    void failed(const Configuration& configuration, const std::string& reason, double cpu_seconds);
    /// The job was stopped through no fault of its own, and may be handed out again.
    void cancelled(const Configuration& configuration);

    std::optional<Trial> next_trial(Time now);
    /// Pass the verdict as the Judge gave it, also for an audit: there, Won means that the original is
    /// faster.
    void judged(const Trial& trial, const Verdict& verdict);
    /// The trial ended without a verdict, and may be handed out again.
    void abandoned(const Trial& trial);

    /// This code is gone, and so is any trial that it is in. A champion gives way to the original until it
    /// has been compiled and has won again.
    void unavailable(const std::string& hash);
    /// Takes what has been seen of the champion outside any trial, as the verdict of an audit. It counts as a
    /// trial if it takes the champion out.
    void remeasured(const Verdict& verdict);
    /// While it is held, it compiles only what it must, and so converges.
    void hold(bool held) { held_ = held; }
    /// Starts a new generation, as reprofiled() does, in which only what the ruling allows can win.
    void rule(Ruling ruling);
    /// Replaces what is known of the other hosts' search.
    void advise(const Advice& advice) { pool_ = Pool(advice, options_.space); }
    /// Starts a new generation. Drop the running compiles and the running trial: they are void.
    void reprofiled(KnobSpace space, std::vector<Configuration> openings);

    [[nodiscard]] const std::string& champion() const { return history_.champion; }
    [[nodiscard]] const Configuration& configuration() const { return history_.champion_configuration; }
    /// Of the champion over the original.
    [[nodiscard]] double speedup() const;
    /// Finished trials, audits included.
    [[nodiscard]] unsigned trials() const { return history_.trials; }
    /// The search is over and speedup() has been confirmed.
    [[nodiscard]] bool converged() const;
    /// Whether it would go on, were it not held.
    [[nodiscard]] bool is_held() const { return held_ && is_hopeful(); }
    /// The search rests until reprofiled().
    [[nodiscard]] bool wants_profile() const { return history_.generation.stale; }
    /// Whether the champion was built from the present profile, and a new one could replace it.
    [[nodiscard]] bool may_doubt_profile() const;
    void doubt_profile() { history_.generation.stale = true; }
    /// The hashes whose code may be needed: the champion's, and those that may yet be tried.
    [[nodiscard]] std::set<std::string> wanted() const;
    /// What the next compile is likely to gain, as a share of what a first one does.
    [[nodiscard]] double likely_share() const;
    /// In CPU time; a guess before the first compile.
    [[nodiscard]] double typical_compile_seconds() const;
    [[nodiscard]] const History& history() const { return history_; }

private:
    /// Indexes Generation::rewards.
    enum Action { Experiment, Retry, Pause };

    [[nodiscard]] const SearchStrategy& strategy() const { return SearchStrategy::of(options_.strategy); }
    [[nodiscard]] double patience() const;
    [[nodiscard]] bool is_hopeful() const;
    [[nodiscard]] bool searching() const;
    [[nodiscard]] bool is_banned(const Configuration& configuration) const;
    [[nodiscard]] bool has_work() const;
    [[nodiscard]] bool audit_due() const;
    [[nodiscard]] std::vector<std::string> waiting() const;
    [[nodiscard]] std::vector<std::string> contenders() const;
    [[nodiscard]] std::set<Configuration> taken(const Generation& generation) const;
    [[nodiscard]] bool has_pending() const;
    [[nodiscard]] std::optional<Configuration> next_duty() const;
    [[nodiscard]] std::optional<Configuration> next_opening() const;
    [[nodiscard]] std::optional<Configuration>
    first_untried(const std::vector<Configuration>& candidates) const;
    std::optional<Configuration> next_experiment();
    bool record(Attempt attempt, double cpu_seconds);
    Action choose(const std::vector<Action>& actions);
    void reward(Action action, double value);
    void judge_challenge(const std::string& challenger, const Verdict& verdict);
    void judge_audit(const Verdict& verdict);
    void ban_code(const std::string& hash);
    void crown(const std::string& hash);

    TunerOptions options_;
    History history_;
    Random random_;
    Pool pool_;
    std::set<Configuration> compiling_;
    std::optional<Trial> trial_;
    std::optional<Time> pause_end_; ///< set from a pause until the next trial
    bool held_ = false;
};

} // namespace halo
