#pragma once

#include "engine/journey.hpp"
#include "engine/learner.hpp"
#include "engine/versions.hpp"
#include "model/status.hpp"
#include "schedule/ranking.hpp"
#include "tune/tuner.hpp"

#include <variant>

namespace halo {

/// One root and its hot callees, from its first measurement to the watch over its winner.
///
/// A section gets a harness, has its calls timed, and is counted until its profile is complete. Then its
/// Tuner says what to compile and race. It runs one job and one trial at a time, and saves itself after each.
class Section {
public:
    /// What a sample's stack holds of the section's code.
    enum class Seen : std::uint8_t { Nothing, Experiment, Winner };

    /// `number` tells it from the program's other sections in an arena.
    Section(Program& program, unsigned number, SectionFacts facts, History history, Time now);
    Section(const Section&) = delete;

    [[nodiscard]] const FunctionRecord& root() const { return root_; }
    [[nodiscard]] bool has_winner() const { return tuner_ && !tuner_->champion().empty(); }
    [[nodiscard]] double speedup() const { return tuner_ ? tuner_->speedup() : 1; }
    /// Why it cannot be tuned; empty if it can.
    [[nodiscard]] const std::string& refusal() const { return refusal_; }
    /// Whether it has nothing to do but for audits.
    [[nodiscard]] bool at_rest() const;
    [[nodiscard]] const std::string& id() const { return id_; }
    [[nodiscard]] SectionStatus status() const;
    [[nodiscard]] const std::vector<TrialRecord>& trials() { return journey_.record().trials; }
    [[nodiscard]] SectionStory story();
    /// Has the winner's knobs taken away in turn, now or once the search has converged.
    void explain(Time now);

    [[nodiscard]] Claim claim(Time now) const;
    /// A cheap test; next_job() has the last word.
    [[nodiscard]] bool may_want_job();
    std::optional<Job> next_job(Time now);
    void job_finished(const Job& job, JobResult result, Seconds cost, Time now);
    /// The job was stopped through no fault of its own.
    void job_cancelled(const Job& job);

    /// Returns whether one has started.
    bool start_trial(Time now);
    [[nodiscard]] bool in_trial() const { return trial_.has_value(); }
    /// Whether its trial has pairs under way, and is not just waiting for its allowance.
    [[nodiscard]] bool is_measuring() const { return trial_ && trial_->is_measuring(); }
    void step_trial(Time now);
    void abandon_trial();

    /// Routes an instance's calls to the winner, or to the original. False if that needs another call soon.
    bool deploy(Instance& instance);
    /// Looks for signs that the workload has changed under the winner.
    void watch(Time now);

    [[nodiscard]] Seen seen_in(const std::string& version) const {
        return version == champion() ? Seen::Winner : Seen::Experiment;
    }
    /// Takes each sample of the program into the ledger.
    void sampled(Seen seen, Seconds weight);
    /// The CPU time that the winner saves, as a share of what the program uses.
    [[nodiscard]] double saving() const;
    /// False if a caller would gain from a copy of it, as when its calls have proved short.
    [[nodiscard]] bool stands_alone() const;

    /// The instance came with its gate open, so it is taken to run the winner.
    void inherited_by(Instance& instance);
    /// A process has been put back on its original code.
    void taken_from(pid_t pid, std::string_view cause, bool was_last);

    void save() const;

private:
    /// Times consecutive calls, to size the blocks of later trials.
    struct Survey {
        std::vector<double> calls;
        double seconds = 0;
    };

    /// Runs the instrumented version on a share of the calls.
    struct Counting {
        LiveProfile profile;
        unsigned pairs = 0;
        double covered = 0; ///< seconds of the original's work
        Time next_read{};
    };

    struct Racing {
        Race race;
        Bakeoff bakeoff;
        bool ablates = false; ///< it is no race of the Tuner's
        unsigned pairs = 0;
        std::array<double, 2> seconds{}; ///< of each arm
    };

    [[nodiscard]] bool profiled() const { return facts_.shape.functions != 0; }
    [[nodiscard]] std::string champion() const { return tuner_ ? tuner_->champion() : ""; }
    [[nodiscard]] Job job(JobKind kind) const;
    [[nodiscard]] std::string title() const;
    [[nodiscard]] std::string describe_version(const std::string& version) const;
    [[nodiscard]] RaceStatus status_of(const Racing& racing) const;
    void expose(Instance& instance, const std::string& version, bool on_trial) const;
    void announce(pid_t pid);
    void enlist(Time now, std::size_t most_instances);
    void begin(Time now, const std::string& second_arm, Trial::Plan plan, std::size_t most_instances);
    bool advance(Survey& survey, std::span<const Trial::Pair> pairs, Time now);
    bool advance(Counting& counting, std::span<const Trial::Pair> pairs, Time now);
    bool advance(Racing& racing, std::span<const Trial::Pair> pairs, Time now);
    void end_trial();
    bool finds_secrets(const Instance& instance);
    void start_search(History history, Time now);
    void drop_profile();
    void release_code();
    [[nodiscard]] bool may_ablate();
    std::optional<Job> next_ablation_job();
    void ablation_job_finished(const Job& job, JobResult result);

    Program& program_;
    Services& services_;
    unsigned number_;
    const FunctionRecord& root_;
    std::string name_;
    SectionKey key_;
    std::string id_;
    SectionFacts facts_;
    Versions versions_;
    Learner learner_;
    std::optional<Tuner> tuner_;
    std::string refusal_;

    bool job_running_ = false;
    bool job_failed_ = false; ///< once, so it is being tried again
    Time last_job_;
    unsigned rounds_ = 0;      ///< of instrumentation, for this profile
    std::string counter_name_; ///< of the instrumented version that is yet to run
    std::vector<std::uint64_t> counter_members_;

    std::optional<Trial> trial_;
    std::variant<Survey, Counting, Racing> purpose_;
    Time next_survey_{};
    double least_race_seconds_ = BakeoffRules().min_seconds;

    /// Fading sums of the samples since it has had a winner: those in its code, and all.
    Seconds sampled_inside_{};
    Seconds sampled_{};

    std::string announced_; ///< the winner that was last said to be in
    std::string watched_champion_;
    std::optional<double> usual_misses_; ///< in a second, soon after it won
    Time last_watch_{};
    Time searched_{}; ///< when the search was last under way

    Journey journey_{services_.store, key_};
    bool wants_ablation_ = false;
    bool job_ablates_ = false;
};

} // namespace halo
