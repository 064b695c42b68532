#pragma once

#include "base/clock.hpp"
#include "model/history.hpp"
#include "model/settings.hpp"
#include "tune/bakeoff.hpp"
#include "tune/pool.hpp"
#include "tune/search.hpp"

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <vector>

namespace halo {

/// A version is named by the hash of its code. The empty name is the original code.
struct Race {
    std::string champion;   ///< the version that is in
    std::string challenger; ///< in an audit, the original
    bool audit = false;     ///< for BakeoffRules::audit

    bool operator==(const Race&) const = default;
};

struct TunerOptions {
    Strategy strategy = Strategy::Adaptive;
    KnobSpace space;
    std::vector<Configuration> first;    ///< each is tried, however long that takes
    std::vector<Configuration> openings; ///< tried next, while patience lasts
    Surrogate surrogate;
    std::uint64_t seed = 0;
};

/// Manages the search of one section: what to compile, what to race, and when to stop.
///
/// Ask next_compile() and next_race() a few times a second; a refusal is cheap. Each configuration handed
/// out is answered by compiled(), failed() or cancelled(), and each race, one at a time, by raced() or
/// abandoned(). Other answers are ignored. The champion changes only in raced() and unavailable().
class Tuner {
public:
    /// Goes on from `history`, whose champion is used at once and audited soon.
    Tuner(TunerOptions options, Time now, History history = {});

    std::optional<Configuration> next_compile(Time now);
    void compiled(const Configuration& configuration, const std::string& hash, double cpu_seconds);
    /// The compiler crashed or timed out. The configuration is not tried again.
    void failed(const Configuration& configuration, const std::string& reason, double cpu_seconds);
    /// The job was stopped through no fault of its own, and may be handed out again.
    void cancelled(const Configuration& configuration);

    std::optional<Race> next_race(Time now);
    /// Pass the verdict as the Bakeoff gave it, also for an audit: there, Won means that the original is
    /// faster.
    void raced(const Race& race, const Verdict& verdict, Time now);
    /// The race ended without a verdict, and may be handed out again.
    void abandoned(const Race& race);

    /// This code is gone, and so is any race that it is in. A champion gives way to the original until it
    /// has been compiled and has won again.
    void unavailable(const std::string& hash);
    /// The workload may have changed: brings the next audit forward.
    void suspect(Time now);
    /// Replaces what is known of the other hosts' search.
    void advise(const Advice& advice) { pool_ = Pool(advice, options_.space); }
    /// Starts a new generation. Drop the running compiles and the running race: they are void.
    void reprofiled(KnobSpace space, std::vector<Configuration> openings);

    [[nodiscard]] const std::string& champion() const { return history_.champion; }
    [[nodiscard]] const Configuration& configuration() const { return history_.champion_configuration; }
    /// Of the champion over the original.
    [[nodiscard]] double speedup() const;
    /// Finished bakeoffs, audits included.
    [[nodiscard]] unsigned trials() const { return history_.trials; }
    /// The search is over and speedup() has been confirmed. Only audits follow.
    [[nodiscard]] bool converged() const;
    /// The search rests until reprofiled().
    [[nodiscard]] bool wants_profile() const { return history_.generation.stale; }
    /// The hashes whose code may be needed: the champion's, and those that may yet race.
    [[nodiscard]] std::set<std::string> wanted() const;
    /// What the next compile is likely to gain, as a share of what a first one does.
    [[nodiscard]] double likely_share() const;
    /// In CPU time; a guess before the first compile.
    [[nodiscard]] double typical_compile_seconds() const;
    [[nodiscard]] const History& history() const { return history_; }

private:
    /// Indexes Generation::rewards.
    enum Action { Experiment, Retry, Pause };

    [[nodiscard]] double patience() const;
    [[nodiscard]] bool searching() const;
    [[nodiscard]] bool has_work() const;
    [[nodiscard]] bool audit_due(Time now) const;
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
    void judge_challenge(const std::string& challenger, const Verdict& verdict, Time now);
    void judge_audit(const Verdict& verdict, Time now);
    void crown(const std::string& hash);

    TunerOptions options_;
    History history_;
    Random random_;
    Pool pool_;
    std::set<Configuration> compiling_;
    std::optional<Race> race_;
    std::optional<Time> pause_end_; ///< set from a pause until the next race
    Time next_audit_;
    Time last_audit_;
    Seconds audit_interval_;
};

} // namespace halo
