#pragma once

#include "attach/instance.hpp"
#include "build/account.hpp"
#include "deploy/deployment.hpp"
#include "model/phase.hpp"
#include "model/ruling.hpp"
#include "race/standing_check.hpp"
#include "select/heat.hpp"

namespace halo {

/// What the sections of one program have in common: its file, its policy, its processes, and where their time
/// goes.
class Workload {
public:
    /// What a section shows to the others.
    struct Standing {
        const FunctionRecord* root = nullptr;
        Phase phase = Phase::Instrumenting;
        bool has_short_calls = false; ///< so a caller gains from a copy of it
    };

    /// Throws if the file cannot be tuned.
    Workload(std::string key, const Module& module, const Process& first, Time now);
    Workload(const Workload&) = delete;

    [[nodiscard]] const std::string& key() const { return key_; }
    [[nodiscard]] const std::string& exe() const { return exe_; }
    /// Of the executable or library itself.
    [[nodiscard]] const std::string& path() const { return path_; }
    [[nodiscard]] uid_t uid() const { return uid_; }
    /// The first of those that it has run in.
    [[nodiscard]] const std::optional<Container>& container() const { return container_; }
    [[nodiscard]] const TuneSettings& settings() const { return settings_; }
    /// Only settings that are no part of the key may differ.
    void follow(const TuneSettings& settings);
    [[nodiscard]] const Catalog& catalog() const { return catalog_; }
    [[nodiscard]] Catalog& catalog() { return catalog_; }

    void add(const std::shared_ptr<Instance>& instance, Time now);
    void remove(const Instance& instance);
    [[nodiscard]] bool has_instances() const;
    [[nodiscard]] std::vector<std::shared_ptr<Instance>> instances() const;
    /// The hottest first.
    [[nodiscard]] std::vector<std::shared_ptr<Instance>> ready_instances(Time now, std::size_t most) const;

    /// The module's file, and then those of these libraries; null for one that no attached process has.
    [[nodiscard]] std::vector<std::shared_ptr<const ElfFile>> files(std::span<const Library> libraries) const;
    /// Whether its processes have attached, and none has all of these.
    [[nodiscard]] bool has_outlived(std::span<const Library> libraries) const;
    /// The names of the libraries whose code is in some new code of it, which may be its own.
    [[nodiscard]] std::vector<std::string> libraries_in(std::span<const Library> libraries,
                                                        std::span<const std::uint64_t> functions) const;

    void sampled(Seconds weight) { unmeasured_ += weight; }
    /// Takes in the latest measurements of its processes.
    void measure(Time now);
    [[nodiscard]] const Heat& heat() const { return heat_; }
    [[nodiscard]] Heat& heat() { return heat_; }
    [[nodiscard]] double cores() const { return cores_; }
    [[nodiscard]] bool hot() const { return cores_ >= Process::hot_cores; }
    /// Whether most of its time goes to forks that end before they could attach.
    [[nodiscard]] bool works_in_brief_children() const { return hot() && brief_cores_ > cores_ * 2 / 3; }
    [[nodiscard]] Time last_hot() const { return last_hot_; }
    /// When a process last joined it straight from its exec.
    [[nodiscard]] Time last_arrival() const { return last_arrival_; }
    /// When it last had a process.
    [[nodiscard]] Time last_seen() const { return last_seen_; }
    /// Of the oldest process that it has had.
    [[nodiscard]] Seconds age(Time now) const { return now - born_; }

    /// With all that concerns the whole program filled in.
    [[nodiscard]] Outlook outlook(Time now) const;
    [[nodiscard]] CheckPace check_pace() const {
        return {cores_, settings_.max_slowdown, least_check_interval_};
    }
    void set_least_check_interval(Seconds interval) { least_check_interval_ = interval; }
    /// Whether only pinned winners may run, and no experiment.
    [[nodiscard]] bool is_approved_only() const { return settings_.mode == Mode::Approved; }
    [[nodiscard]] bool may_run(const Configuration& configuration, const Ruling& ruling) const {
        return ruling.allows(configuration) && (ruling.pinned || !is_approved_only());
    }

    /// Sections are numbered from 0, in the order of their birth.
    void post(unsigned section, Standing standing);
    /// Of the sections that are not declined.
    [[nodiscard]] std::vector<FunctionId> roots() const;
    /// Whether the function is, or holds, one of those.
    [[nodiscard]] bool is_root(FunctionId function) const;
    /// The roots of older sections, which this one is to call and not copy.
    [[nodiscard]] std::vector<FunctionId> roots_apart_from(unsigned section) const;
    /// Whether some warm section is still being profiled or searched.
    [[nodiscard]] bool has_search() const;

    /// Has the program stepped as soon as may be.
    void hurry() { next_step_ = {}; }
    void rest_until(Time time) { next_step_ = time; }
    [[nodiscard]] bool is_due(Time now) const { return now >= next_step_; }
    /// The code in one instance, or in all, may be out of date.
    void redeploy(const std::shared_ptr<Instance>& instance);
    void redeploy();
    [[nodiscard]] Deployment<Instance>& deployment() { return deployment_; }

private:
    std::string key_;
    std::string exe_;
    std::string path_;
    uid_t uid_;
    std::optional<Container> container_;
    TuneSettings settings_;
    Catalog catalog_;
    std::vector<std::weak_ptr<Instance>> instances_;
    std::vector<Standing> standings_;
    Deployment<Instance> deployment_;
    /// By their digests. They outlast a short run, so that compiles go on between runs.
    mutable std::map<std::string, std::shared_ptr<const ElfFile>> library_files_;
    Heat heat_;
    double cores_ = 0;
    double brief_cores_ = 0; ///< a part of those
    Seconds unmeasured_{};   ///< of its samples
    /// Fading sums of its CPU time, and of the time that has passed.
    Seconds used_{};
    Seconds passed_{};
    Time measured_;
    Seconds least_check_interval_{};
    Time born_;
    Time last_seen_;
    Time last_hot_{};
    Time last_arrival_{};
    std::weak_ptr<Instance> last_arrived_;
    std::shared_ptr<Allowances> allowances_; ///< of that
    Time next_step_{};
};

} // namespace halo
