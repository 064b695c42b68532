#pragma once

#include "build/compiler_pool.hpp"
#include "build/reproducers.hpp"
#include "deploy/drift_watch.hpp"
#include "engine/image_experiment.hpp"
#include "engine/workload.hpp"
#include "plan/image_plan.hpp"
#include "report/section_report.hpp"

namespace halo {

/// Takes all the hot functions of a large program through the stages together, to make one image of them.
///
/// It also serves a program of any size that does its work in brief children. Only enter() changes its stage.
class HotSet final : public JobSource {
public:
    /// The references must outlive it.
    struct Parts {
        Versions versions;
        SectionReport report;
        Store& store;
        const Reproducers& reproducers;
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
    [[nodiscard]] bool in_experiment() const { return experiment_.has_value(); }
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
    [[nodiscard]] double speedup() const { return facts_.speedup; }

    [[nodiscard]] JobFiles files() const override;
    [[nodiscard]] Claim claim(Time now) const override;
    [[nodiscard]] bool may_want_job() override { return builder_ && builder_->wants_job(); }
    std::optional<Job> next_job(Time now) override;
    void job_finished(const Job& job, JobResult result, Seconds cost, Time now) override;
    void job_cancelled(const Job& job) override;

    /// Begins a census or an audit, if one is due. The functions to `spare` keep their sections in any case.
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

private:
    enum class Stage : std::uint8_t {
        Watching, ///< sections serve the program, as far as is known
        Census,
        Instrumenting,
        Counting,
        Compiling,
        Trial,
        Settled, ///< the winner, if there is one, is audited now and then
        Declined,
    };

    void enter(Stage stage, Time now);
    void decline(const std::string& reason, Time now);
    /// Has facts_.next built, or goes on to what follows that.
    void build(Time now);
    void take_winner();
    void save();

    /// Whether the image is for any program, kernels and all.
    [[nodiscard]] bool takes_everything() const;
    [[nodiscard]] bool may_be_large() const;
    /// Whether the family has turned out to have locked or undumpable memory.
    bool notices_secrets();
    /// Starts again with no values, if the family has locked or undumpable memory. Returns whether it did.
    bool finds_secrets(Time now);
    void begin_experiment(Time now);
    void run_experiment(Time now);
    void took_census(Instance& head, Time now);
    void took_counts(Time now);
    void took_verdict(const Verdict& verdict, Time now);
    void note_given(Instance& head, AddressRange code, std::string configuration, bool on_trial) const;

    [[nodiscard]] ClaimedGates claimed_gates() const;
    /// Of its files; for a library, only the name.
    [[nodiscard]] std::vector<std::string> paths() const;
    [[nodiscard]] FileFacts file_facts() const;
    [[nodiscard]] Configuration configuration() const;
    [[nodiscard]] std::string title() const { return parts_.report.names().title(); }
    [[nodiscard]] SectionState state() const;

    Workload& workload_;
    Parts parts_;
    HotSetFacts facts_;
    Stage stage_ = Stage::Watching;
    Time entered_;
    Time stepped_;
    Time last_job_;
    Seconds job_cost_;
    std::string refusal_;

    BuiltImage winner_;
    std::set<FunctionId> doors_; ///< of that
    Sites sites_;
    DriftWatch drift_;
    Time next_census_{};
    Time next_audit_{};
    Seconds audit_interval_{};

    // Each stage uses one of these.
    std::optional<Census> census_;
    std::optional<ImageBuilder> builder_;
    PooledProfile profile_;
    Time secrets_sought_{};
    bool is_extended_ = false; ///< the instrumented image has had its one chance to grow
    bool met_other_mode_ = false;
    std::optional<ImageTrial> trial_;
    std::optional<ImageExperiment> experiment_; ///< last, since it refers to those
};

} // namespace halo
