#include "engine/workload.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>
#include <set>

namespace halo {
namespace {

constexpr Seconds memory_of_use = 1min;

} // namespace

Workload::Workload(std::string key, const Module& module, const Process& first, Time now)
    : key_(std::move(key)), exe_(first.facts.exe), path_(module.code.path), uid_(first.facts.uid),
      container_(first.facts.container), settings_(first.grant->settings), catalog_(module.file),
      measured_(now), born_(now), last_seen_(now) {}

void Workload::follow(const TuneSettings& settings) {
    if (std::exchange(settings_, settings) != settings)
        allowances_.reset();
}

void Workload::add(const std::shared_ptr<Instance>& instance, Time now) {
    instances_.push_back(instance);
    if (Process& process = instance->process(); process.urgent) {
        // Runs that follow each other count as one, or each would have a whole allowance to lose.
        if (last_arrived_.expired() && allowances_)
            process.allowances = allowances_;
        allowances_ = process.allowances;
        last_arrived_ = instance;
        last_arrival_ = now;
    }
    hurry();
    born_ = std::min<Time>(born_, now - age_of(instance->process().pid));
}

void Workload::remove(const Instance& instance) {
    std::erase_if(instances_,
                  [&](const auto& each) { return each.expired() || each.lock().get() == &instance; });
}

bool Workload::has_instances() const {
    return std::ranges::any_of(instances_, [](const auto& each) { return !each.expired(); });
}

std::vector<std::shared_ptr<Instance>> Workload::instances() const {
    std::vector<std::shared_ptr<Instance>> live;
    for (const auto& each : instances_)
        if (auto instance = each.lock())
            live.push_back(std::move(instance));
    return live;
}

std::vector<std::shared_ptr<Instance>> Workload::ready_instances(Time now, std::size_t most) const {
    auto ready = instances();
    std::erase_if(ready, [&](const auto& instance) { return !instance->ready(now); });
    // A process that has only just started may not outlive a trial.
    std::ranges::sort(ready, std::greater(), [&](const auto& instance) {
        const Process& process = instance->process();
        return std::pair(process.hot() && now > process.first_seen + 1s, process.cores);
    });
    // An idle process would only hold a trial up.
    while (ready.size() > most || (ready.size() > 1 && !ready.back()->process().hot()))
        ready.pop_back();
    return ready;
}

namespace {

const Module* find_in(Instance& instance, const Library& library) try {
    return instance.attached() ? instance.linkage().find(library) : nullptr;
} catch (const Error&) {
    return nullptr;
}

} // namespace

std::vector<std::shared_ptr<const ElfFile>> Workload::files(std::span<const Library> libraries) const {
    if (library_files_.size() > 2 * most_libraries)
        library_files_.clear();
    std::vector files{catalog_.shared_file()};
    for (const Library& library : libraries) {
        std::shared_ptr<const ElfFile>& file = library_files_[library.digest];
        for (const auto& instance : instances())
            if (const Module* module = file && file->revision() ? nullptr : find_in(*instance, library))
                file = module->file;
        files.push_back(file);
    }
    return files;
}

bool Workload::has_outlived(std::span<const Library> libraries) const {
    auto attached = libraries.empty() ? decltype(instances())() : instances();
    std::erase_if(attached, [](const auto& instance) { return !instance->attached(); });
    return !attached.empty() && std::ranges::none_of(attached, [&](const auto& instance) {
        return std::ranges::all_of(libraries,
                                   [&](const Library& each) { return find_in(*instance, each) != nullptr; });
    });
}

std::vector<std::string> Workload::libraries_in(std::span<const Library> libraries,
                                                std::span<const std::uint64_t> functions) const {
    std::set<std::string> names;
    if (path_ != exe_)
        names.insert(std::filesystem::path(path_).filename());
    for (const std::uint64_t function : functions)
        if (library_of(function) - 1 < libraries.size())
            names.insert(libraries[library_of(function) - 1].name);
    return {names.begin(), names.end()};
}

void Workload::measure(Time now) {
    std::erase_if(instances_, [](const auto& instance) { return instance.expired(); });
    cores_ = brief_cores_ = 0;
    for (const auto& instance : instances_) {
        const Process& process = instance.lock()->process();
        cores_ += process.cores_with_brood();
        brief_cores_ += process.brood.unattended_cores();
        last_seen_ = now;
    }
    last_hot_ = hot() ? now : last_hot_;
    const Seconds interval = now - std::exchange(measured_, now);
    const double kept = std::exp(-interval / memory_of_use);
    used_ = kept * used_ + std::exchange(unmeasured_, {});
    passed_ = kept * passed_ + (1 - kept) * memory_of_use;
}

Outlook Workload::outlook(Time now) const {
    return {.payback = Seconds(settings_.payback_seconds),
            .priority = settings_.priority,
            .cores = passed_ < memory_of_use / 10 ? cores_ : used_ / passed_,
            .age = age(now)};
}

void Workload::post(unsigned section, Standing standing) {
    standings_.resize(std::max<std::size_t>(standings_.size(), section + 1));
    standings_[section] = standing;
}

std::vector<FunctionId> Workload::roots() const {
    std::vector<FunctionId> entries;
    for (const Standing& section : standings_)
        if (section.phase != Phase::Declined)
            entries.push_back(section.root->entry);
    return entries;
}

bool Workload::is_root(FunctionId function) const {
    return std::ranges::any_of(standings_, [&](const Standing& section) {
        return section.phase != Phase::Declined && section.root->function() == function;
    });
}

std::vector<FunctionId> Workload::roots_apart_from(unsigned section) const {
    std::vector<FunctionId> entries;
    for (const Standing& older : std::span(standings_).first(section))
        if (older.phase != Phase::Declined && !older.has_short_calls)
            entries.push_back(older.root->entry);
    return entries;
}

bool Workload::has_search() const {
    return std::ranges::any_of(standings_, [&](const Standing& section) {
        return !is_at_rest(section.phase) && heat_.is_warm(*section.root);
    });
}

void Workload::redeploy(const std::shared_ptr<Instance>& instance) {
    deployment_.add(instance);
    hurry();
}

void Workload::redeploy() {
    for (const auto& instance : instances())
        redeploy(instance);
}

} // namespace halo
