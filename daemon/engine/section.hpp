#pragma once

#include "build/compiler_pool.hpp"
#include "build/versions.hpp"
#include "deploy/miss_watch.hpp"
#include "engine/section_check.hpp"
#include "profile/counting.hpp"
#include "profile/profiler.hpp"
#include "race/comparison.hpp"
#include "race/turns.hpp"
#include "report/section_report.hpp"
#include "search/ablation.hpp"
#include "search/learner.hpp"
#include "search/tuner.hpp"
#include "store/line_profiles.hpp"

#include <variant>

namespace halo {

/// Takes one root and its hot callees through the stages, by handing what one returns to the next.
///
/// It has at most one job in a worker and one experiment in live processes at a time, and saves itself after
/// each. Only enter() changes its phase. Its jobs and its experiments have source files of their own.
class Section final : public JobSource {
public:
    /// Its own share of each stage. The references must outlive it.
    struct Parts {
        Profiler profiler;
        Learner learner;
        Versions versions;
        BlockTimer& timer;
        SectionReport report;
        Store& store;
        LineProfiles& line_profiles;
        std::function<Ruling()> ruling;
    };

    /// `number` tells it from the program's other sections. It goes on from `history`.
    Section(Workload& workload, unsigned number, Parts parts, History history, Time now);
    Section(const Section&) = delete;

    [[nodiscard]] const FunctionRecord& root() const { return *root_.record; }
    [[nodiscard]] unsigned number() const { return root_.number; }
    [[nodiscard]] unsigned functions() const { return facts().shape.functions; }
    [[nodiscard]] Phase phase() const { return phase_; }
    [[nodiscard]] bool has_winner() const { return !champion().empty(); }
    /// That of the winner, be it allowed to run or not.
    [[nodiscard]] std::optional<Configuration> stored_winner() const;
    /// Why it is declined.
    [[nodiscard]] const std::string& refusal() const { return refusal_; }
    void save();

    [[nodiscard]] JobFiles files() const override;
    [[nodiscard]] std::string audience() const override { return workload_.key(); }
    [[nodiscard]] Claim claim(Time now) const override;
    [[nodiscard]] bool may_want_job() override;
    std::optional<Job> next_job(Time now) override;
    void job_finished(const Job& job, JobResult result, Seconds cost, Time now) override;
    void job_cancelled(const Job& job) override;

    /// An experiment times the root's calls, runs the instrumented version, or is a trial. Returns whether
    /// one has started.
    bool start_experiment(Time now);
    [[nodiscard]] bool in_experiment() const { return turns_.has_value(); }
    /// Whether it has pairs under way, and is not just waiting for its allowance.
    [[nodiscard]] bool is_measuring() const { return turns_ && turns_->is_measuring(); }
    /// Whether a version with threads is being timed, which a worker on one of their cores would spoil.
    [[nodiscard]] bool times_threads() const {
        return (is_measuring() && turns_->has_threads()) || check_.times_threads();
    }
    void step_experiment(Time now);
    void abandon_experiment();
    /// Has a trial that has had its turn leave the harness to a check. Returns whether the harness is free.
    bool make_way(Time now);

    /// Time::max() unless it has a winner to check.
    [[nodiscard]] Time check_due() const;
    [[nodiscard]] bool is_checking() const { return check_.is_running(); }
    void start_check(Time now);
    void step_check(Time now);
    void stop_check() { check_.stop(); }

    /// Routes an instance's calls to the winner, or to the original. False if that needs another call soon.
    bool deploy(Instance& instance);
    /// The instance came with its gate open, so it is taken to run the winner.
    void inherited_by(Instance& instance);
    /// A process has been put back on its original code.
    void taken_from(pid_t pid, std::string_view cause, bool was_last);
    /// Takes the winner out, or lets it in, as the pins and bans say.
    void follow_ruling();
    /// Looks for signs that the workload has changed.
    void watch(Time now);

    [[nodiscard]] SectionReport& report() { return parts_.report; }
    [[nodiscard]] SectionStatus status() const { return parts_.report.status(state()); }
    [[nodiscard]] SectionStory story();
    /// Has the winner's knobs taken away in turn, now or once the search has converged.
    void explain(Time now);
    /// Takes each sample of the program, with all new code on its stack.
    void sampled(std::span<const PlacedCode::Entry* const> code, Seconds weight);
    /// The CPU time that the winner saves, as a share of what the program uses.
    [[nodiscard]] double saving() const {
        return parts_.report.contribution({.winner = champion(), .speedup = speedup()}).saving;
    }
    [[nodiscard]] Contribution contribution(Time now) const;

private:
    enum class Work : std::uint8_t { None, Job, AblationJob };

    void enter(Phase phase);
    /// Enters the phase that the Tuner's state calls for, if the search is on.
    void follow_search();
    void start_search(History history, Time now);
    bool finds_secrets(const Instance& instance);
    void consult_fleet();
    [[nodiscard]] Outlook outlook(Time now) const;
    /// Whether its account pays for so many more compiles.
    [[nodiscard]] bool affords(unsigned compiles, Time now) const;
    void consult_account(Time now);
    /// Drops all that rests on libraries which its processes no longer have.
    void follow_libraries();

    [[nodiscard]] Job job(JobKind kind) const;
    std::optional<Job> instrumenting_job(Time now);
    void took_profile_job(const Job& job, JobResult result, Time now);
    void took_search_job(const Job& job, JobResult result, Seconds cost);
    void took_ablation_job(const Job& job, JobResult result);
    [[nodiscard]] bool may_ablate();

    void begin(Time now, const std::string& second_arm, Turns::Plan plan, std::size_t most_instances);
    void begin(Time now, Trial trial, bool ablates);
    void enlist(Time now, std::size_t most_instances);
    /// These return whether the experiment is over.
    bool advance(CallTiming& timing, std::span<const BlockPair> pairs, Time now);
    bool advance(Counting& counting, std::span<const BlockPair> pairs, Time now);
    bool advance(Comparison& comparison, std::span<const BlockPair> pairs, Time now);
    void end_experiment();
    void took_gain(Time now);

    [[nodiscard]] const SectionFacts& facts() const { return parts_.profiler.facts(); }
    [[nodiscard]] bool is_warm() const { return workload_.heat().is_warm(root()); }
    [[nodiscard]] bool is_searched() const { return phase_ == Phase::Searching || phase_ == Phase::Settled; }
    [[nodiscard]] std::string champion() const { return tuner_ && !is_withheld_ ? tuner_->champion() : ""; }
    [[nodiscard]] double speedup() const { return has_winner() ? tuner_->speedup() : 1; }
    [[nodiscard]] Books& books() { return parts_.report.books(); }
    [[nodiscard]] std::string activity() const;
    [[nodiscard]] KnobSpace space() const { return knob_space(facts().shape, workload_.settings()); }
    [[nodiscard]] std::string title() const { return parts_.report.names().title(); }
    [[nodiscard]] SectionState state() const;
    [[nodiscard]] std::string describe_version(const std::string& version) const;
    void note_given(Instance& instance, const std::string& version, bool on_trial) const;

    Workload& workload_;
    SectionRoot root_;
    Parts parts_;
    Phase phase_ = Phase::Instrumenting;
    std::string refusal_;
    std::string instrumented_; ///< the name of the version that runs while it is Counting
    std::optional<Tuner> tuner_;
    Ruling ruling_;
    bool has_consulted_account_ = false;
    bool is_withheld_ = false; ///< the champion is not approved

    Work work_ = Work::None;
    bool job_failed_ = false; ///< once, so it is being tried again
    Time last_job_;

    std::optional<Turns> turns_;
    std::variant<CallTiming, Counting, Comparison> purpose_; ///< of those

    SectionCheck check_;
    Time progressed_; ///< when it last ended a job or an experiment, or had nothing to do
    MissWatch misses_;
    Time last_watch_{};
    Time searched_; ///< when the search was last under way

    std::optional<Ablation> ablation_;
    bool wants_ablation_ = false;
};

} // namespace halo
