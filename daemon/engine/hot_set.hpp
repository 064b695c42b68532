#pragma once

#include "build/compiler_pool.hpp"
#include "build/reproducers.hpp"
#include "deploy/drift_watch.hpp"
#include "engine/image_experiment.hpp"
#include "engine/workload.hpp"
#include "plan/image_plan.hpp"
#include "race/image_trial.hpp"
#include "report/section_report.hpp"
#include "store/line_profiles.hpp"

namespace halo {

/// Takes all the hot functions of a large program through the stages together, to make one image of them.
///
/// It also serves a program of any size that does its work in brief children. Only enter() changes its stage.
/// Its jobs and its experiments have source files of their own.
class HotSet final : public JobSource {
public:
    /// The references must outlive it.
    struct Parts {
        Versions versions;
        SectionReport report;
        Store& store;
        LineProfiles& line_profiles;
        const Reproducers& reproducers;
        std::function<Ruling()> ruling;
    };

    HotSet(Workload& workload, Parts parts, HotSetFacts facts, Time now);
    HotSet(const HotSet&) = delete;

    /// Whether the program is, or may turn out to be, tuned as one. Then only its kernels can have sections.
    [[nodiscard]] bool is_in_charge() const { return stage_ != Stage::Watching && stage_ != Stage::Declined; }
    /// Whether it has been found to be, now or earlier.
    [[nodiscard]] bool exists() const { return stage_ == Stage::Declined || facts_.functions != 0; }
    [[nodiscard]] bool is_large() const { return is_in_charge() && exists(); }
    [[nodiscard]] const std::vector<FunctionId>& kernels() const { return facts_.kernels; }
    [[nodiscard]] bool at_work() const { return is_in_charge() && stage_ != Stage::Settled; }
    /// The standing check does not count.
    [[nodiscard]] bool in_experiment() const { return experiment_ && !is_checking_; }
    /// Whether it needs dense samples.
    [[nodiscard]] bool exploring() const { return stage_ == Stage::Census && in_experiment(); }
    [[nodiscard]] bool has_winner() const { return !winner_.parts.empty(); }
    /// Whether the winner is entered through this function's gate.
    [[nodiscard]] bool has_door(const FunctionRecord& function) const {
        return doors_.contains(function.entry);
    }
    /// One of those functions; null if there is no winner.
    [[nodiscard]] const FunctionRecord* busiest_gate() const;
    [[nodiscard]] bool runs_winner(const Instance& instance) const;
    [[nodiscard]] double speedup() const;
    /// That of the winner, be it allowed to run or not.
    [[nodiscard]] std::optional<Configuration> stored_winner() const;

    [[nodiscard]] JobFiles files() const override;
    [[nodiscard]] std::string audience() const override { return workload_.key(); }
    [[nodiscard]] Claim claim(Time now) const override;
    [[nodiscard]] bool may_want_job() override { return builder_ && builder_->wants_job(); }
    std::optional<Job> next_job(Time now) override;
    void job_finished(const Job& job, JobResult result, Seconds cost, Time now) override;
    void job_cancelled(const Job& job) override;

    /// Takes the winner out, or lets it in, as the pins and bans say.
    void follow_ruling(Time now);
    /// Begins a census, if one is due. The functions to `spare` keep their sections in any case.
    void review(Time now, std::vector<FunctionId> spare);
    /// While `paused`, it only puts the winner in. Returns whether it needs another step within milliseconds.
    bool step(Time now, bool paused);
    /// When its experiment needs a step, whatever the budget.
    [[nodiscard]] Time due() const { return experiment_ ? experiment_->due() : Time::max(); }
    void abandon_experiment();

    void sampled(const Instance& instance, const CallPath& path, Seconds weight);
    /// The instance came with gates open, so it is taken to run the winner.
    void inherited_by(Instance& instance);
    /// An instance has been put back on its original code, and is about to end.
    void taken_from(const Instance& instance, std::string_view cause, bool was_last);

    [[nodiscard]] SectionReport& report() { return parts_.report; }
    [[nodiscard]] SectionStatus status() const { return parts_.report.status(state()); }
    [[nodiscard]] SectionStory story();
    [[nodiscard]] Contribution contribution() const;

private:
    static constexpr double likely_gain = 0.15;

    enum class Stage : std::uint8_t {
        Watching, ///< sections serve the program, as far as is known
        Census,
        Instrumenting,
        Counting,
        Compiling,
        Trial,
        Settled, ///< the winner, if there is one, is only checked
        Declined,
    };

    void enter(Stage stage, Time now);
    void decline(const std::string& reason, Time now);
    /// Has facts_.next built, or goes on to what follows that.
    void build(Time now);
    void take_winner();
    void save();
    /// The CPU time that the rest of the work on facts_.next is likely to take.
    [[nodiscard]] Seconds remaining_cost() const;
    /// Whether its account allows one more image, of this cost.
    [[nodiscard]] bool affords(Seconds cost, Time now) const;

    /// Whether the image is for any program, kernels and all.
    [[nodiscard]] bool takes_everything() const;
    [[nodiscard]] bool may_be_large() const;
    /// Whether a pin or a ban leaves no room for a new image.
    [[nodiscard]] bool is_ruled_out() const {
        return !ruling_.allows(configuration()) || (ruling_.pinned && has_winner());
    }
    /// Whether the family has turned out to have locked or undumpable memory.
    bool notices_secrets();
    /// Starts again with no values, if the family has locked or undumpable memory. Returns whether it did.
    bool finds_secrets(Time now);
    /// Whether the stage needs an experiment.
    [[nodiscard]] bool wants_experiment() const { return census_ || trial_ || stage_ == Stage::Counting; }
    /// Ends an experiment or a check that is to leave the family to the other.
    void take_turns_with_check(Time now);
    void begin_experiment(Time now);
    void run_experiment(Time now);
    void took_census(Instance& head, Time now);
    void took_burst(Time now);
    void took_counts(Time now);
    void took_check(const Alternation::Ended& turns, Time now);
    void took_verdict(const Verdict& verdict, Time now);
    void note_given(Instance& head, AddressRange code, std::string configuration, bool on_trial) const;

    [[nodiscard]] ClaimedGates claimed_gates() const;
    /// Of its files; for a library, only the name.
    [[nodiscard]] std::vector<std::string> paths() const;
    [[nodiscard]] FileFacts file_facts() const;
    [[nodiscard]] Configuration configuration() const;
    [[nodiscard]] std::string title() const { return parts_.report.names().title(); }
    [[nodiscard]] SectionState state() const;
    [[nodiscard]] std::string activity() const;
    [[nodiscard]] Books& books() { return parts_.report.books(); }
    [[nodiscard]] const Books& books() const { return parts_.report.books(); }

    Workload& workload_;
    Parts parts_;
    HotSetFacts facts_;
    Stage stage_ = Stage::Watching;
    Time entered_;
    Time stepped_;
    Time last_job_;
    Seconds job_cost_;
    Time progressed_; ///< when it last ended a stage or a job, or had nothing to do
    Time reviewed_{};
    unsigned jobs_ = 0; ///< in workers
    std::string refusal_;

    BuiltImage winner_;
    std::set<FunctionId> doors_; ///< of that
    Sites sites_;
    DriftWatch drift_;
    Time next_census_{};
    Time next_check_{};
    Ruling ruling_;

    // Each stage uses one of these.
    std::optional<Census> census_;
    std::optional<ImageBuilder> builder_;
    PooledProfile profile_;
    unsigned bursts_ = 0; ///< that have gone into it
    Time secrets_sought_{};
    bool is_extended_ = false; ///< the instrumented image has had its one chance to grow
    bool met_other_mode_ = false;
    std::optional<ImageTrial> trial_;
    Alternation::Tempo tempo_;
    bool is_checking_ = false;                  ///< the experiment is the standing check
    Time began_{};                              ///< of the experiment
    std::optional<ImageExperiment> experiment_; ///< last, since it refers to those
};

} // namespace halo
