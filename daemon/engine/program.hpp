#pragma once

#include "engine/discovery.hpp"
#include "engine/heat.hpp"
#include "engine/section.hpp"

namespace halo {

/// One executable or library, for one user under one policy. Its processes share a profile, sections and
/// code.
class Program {
public:
    /// All that must be equal for code and measurements to carry over.
    static std::string key_of(const ElfFile& file, uid_t uid, const TuneSettings& settings,
                              const Services& services);

    /// Takes up the sections that the store has. Throws if the file cannot be tuned.
    Program(std::string key, std::shared_ptr<const ElfFile> file, const Process& first, Services& services,
            Time now);
    Program(const Program&) = delete;

    [[nodiscard]] const std::string& key() const { return key_; }
    [[nodiscard]] const std::string& exe() const { return exe_; }
    [[nodiscard]] uid_t uid() const { return uid_; }
    [[nodiscard]] const TuneSettings& settings() const { return settings_; }
    [[nodiscard]] const Catalog& catalog() const { return catalog_; }
    [[nodiscard]] const Heat& heat() const { return heat_; }
    [[nodiscard]] Services& services() const { return services_; }
    [[nodiscard]] const std::vector<std::shared_ptr<Section>>& sections() const { return sections_; }
    /// Why it has no section that can be tuned; empty if it has one, or it is too soon to say.
    [[nodiscard]] std::string reason() const;
    [[nodiscard]] bool has_instances() const;
    /// Whether some hot section is still being profiled or searched.
    [[nodiscard]] bool at_work() const { return at_work_; }
    [[nodiscard]] bool hot() const { return cores_ >= Process::hot_cores; }
    /// How much more CPU its processes would use without the winners, as a share of what they do use.
    [[nodiscard]] double saving() const;
    /// When it last had a process.
    [[nodiscard]] Time last_seen() const { return last_seen_; }
    /// Whether it needs dense samples.
    [[nodiscard]] bool exploring() const;

    /// Only settings that are no part of the key may differ.
    void follow(const TuneSettings& settings) { settings_ = settings; }
    /// See Catalog::offer().
    void offer(std::shared_ptr<const ElfFile> file) { catalog_.offer(std::move(file)); }
    void add(const std::shared_ptr<Instance>& instance, Time now);
    /// The instance has been put back on its original code, and is about to end.
    void remove(const Instance& instance, std::string_view cause);
    /// `stack` is the program counters of a sample of that instance's process, leaf first.
    void sample(const Instance& instance, std::span<const std::uint64_t> stack, Seconds weight);
    /// Returns whether it needs another step within milliseconds.
    bool step(Time now);
    /// Ends trials and probes, and leaves the winners in.
    void settle(Time now);

    /// These serve its sections and instances.
    void hurry() { next_step_ = {}; }
    void redeploy();
    void redeploy(Instance& instance);
    /// The hottest first.
    [[nodiscard]] std::vector<std::shared_ptr<Instance>> ready_instances(Time now, std::size_t most) const;
    [[nodiscard]] double cores_of(const FunctionRecord& root) const { return cores_ * heat_.share_of(root); }
    /// Less what other sections below the root use.
    [[nodiscard]] double own_cores_of(const FunctionRecord& root) const;
    /// The roots of older sections, which this one is to call and not copy.
    [[nodiscard]] std::vector<FunctionId> roots_apart_from(const Section& outer) const;
    [[nodiscard]] Seconds age(Time now) const { return now - born_; }

private:
    [[nodiscard]] std::vector<std::shared_ptr<Instance>> live_instances() const;
    [[nodiscard]] std::vector<FunctionId> roots() const;
    void add_section(SectionFacts facts, History history, Time now);
    void keep_only_winners(Instance& instance, Time now);
    void review(Time now);
    bool attach(Time now);
    bool discover(Time now);
    bool run_trials(Time now);
    bool deploy(Time now);

    std::string key_;
    std::string exe_;
    uid_t uid_;
    TuneSettings settings_;
    Catalog catalog_;
    Services& services_;
    std::vector<std::weak_ptr<Instance>> instances_;
    std::vector<std::shared_ptr<Section>> sections_;

    Heat heat_;
    double cores_ = 0;
    bool at_work_ = false;
    Discovery discovery_;
    std::vector<const FunctionRecord*> candidates_; ///< waiting for an instance to probe them in
    std::weak_ptr<Instance> probed_;
    std::string failure_;

    std::size_t turn_ = 0; ///< the section that had the last trial
    Time born_;            ///< of the oldest process that it has had
    Time last_seen_;
    Time last_hot_{};
    Time next_step_{};
    Time next_review_{};
    Time next_deploy_{};
    Seconds deploy_delay_{};
};

} // namespace halo
