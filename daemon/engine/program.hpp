#pragma once

#include "engine/hot_set.hpp"
#include "engine/section.hpp"
#include "report/process_report.hpp"
#include "select/discovery.hpp"

namespace halo {

/// One executable or library, for one user under one policy. It finds the sections, and gives them and
/// the hot set their turns in its processes.
class Program {
public:
    struct MakeParts {
        /// Equips the section with these facts.
        std::function<Section::Parts(const Workload&, SectionFacts, Time)> for_section;
        std::function<HotSet::Parts(const Workload&)> for_hot_set;
    };

    /// Goes on with the `stored` sections. Throws if the file cannot be tuned.
    Program(std::string key, const Module& module, const Process& first, std::vector<StoredSection> stored,
            MakeParts make_parts, Time now);
    Program(const Program&) = delete;

    [[nodiscard]] Workload& workload() { return workload_; }
    [[nodiscard]] const Workload& workload() const { return workload_; }
    [[nodiscard]] const std::vector<std::shared_ptr<Section>>& sections() const { return sections_; }
    [[nodiscard]] const std::shared_ptr<HotSet>& hot_set() const { return hot_set_; }
    /// Whether some hot section is still being profiled or searched.
    [[nodiscard]] bool at_work() const { return at_work_; }
    /// Whether it needs dense samples, unless experiments are paused.
    [[nodiscard]] bool exploring() const;
    [[nodiscard]] ModuleState state_in(const Instance& instance) const;
    void add_gain_to(Gains& gains, Time now) const;
    /// What its winners would save a new process, as a share of its time.
    [[nodiscard]] double likely_saving() const;
    /// Whether a new process would be of use to its tuning.
    [[nodiscard]] bool has_work() const;
    /// How many of its winners are being checked.
    [[nodiscard]] std::size_t winners() const;
    /// When a check, an image's experiment or a young process needs a step.
    [[nodiscard]] Time due() const { return std::min(hot_set_->due(), next_step_); }
    /// Puts some of the daemon's own CPU time on the accounts of the sections that are at work.
    void charge(Seconds overhead);

    void add(const std::shared_ptr<Instance>& instance, Time now);
    /// The instance has been put back on its original code, and is about to end.
    void remove(const Instance& instance, std::string_view cause);
    /// Takes what the process of an instance has measured, now that it has ended.
    void take_last_pairs(Time now);
    /// `stack` is the program counters of a sample of that instance's process, leaf first.
    void sample(const Instance& instance, std::span<const std::uint64_t> stack, Seconds weight);
    /// While `paused`, it only puts known winners in. Returns whether it needs another step within
    /// milliseconds.
    bool step(Time now, bool paused);
    /// Ends experiments and probes, and leaves the winners in.
    void settle(Time now);
    /// Only settings that are no part of its key may differ.
    void follow(const TuneSettings& settings, Time now);
    void follow_rulings(Time now);

private:
    /// Why it has no section that can be tuned; empty if it has one, or it is too soon to say.
    [[nodiscard]] std::string reason() const;
    void add_section(SectionFacts facts, History history, Time now);
    /// Whether nearly all its time goes to other modules, of which one is tuned as an image.
    [[nodiscard]] bool only_calls_an_image(Time now) const;
    /// Ends the sections whose code is for an image to cover.
    void yield_to_image(Time now);
    void keep_only_winners(Instance& instance, Time now);
    void review(Time now, bool paused);
    bool attach(Time now, bool paused);
    bool discover(Time now);
    /// Returns whether one has the harness.
    bool run_checks(Time now);
    bool run_experiments(Time now);
    void for_all_books(const std::function<void(Books&)>& work);
    bool deploy(Time now);

    Workload workload_;
    MakeParts make_parts_;
    std::vector<std::shared_ptr<Section>> sections_;
    unsigned sections_made_ = 0;
    std::shared_ptr<HotSet> hot_set_;
    std::size_t turn_ = 0; ///< the section that had the last experiment
    bool at_work_ = false;
    bool only_calls_an_image_ = false;
    bool is_paused_ = false;
    Time next_review_{};
    Time next_step_ = Time::max();

    Discovery discovery_;
    std::vector<const FunctionRecord*> candidates_; ///< waiting for an instance to probe them in
    std::weak_ptr<Instance> probed_;
    std::string failure_;
};

} // namespace halo
