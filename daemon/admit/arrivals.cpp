#include "admit/arrivals.hpp"

#include "admit/process.hpp"

#include <cmath>

namespace halo {
namespace {

constexpr unsigned telling_runs = 4;
/// After so many runs in a row for which Halo had neither code nor work, it lets the next ones be for a
/// while.
constexpr unsigned most_futile_runs = 8;
constexpr Seconds futile_delay = 2s;
/// A longer run is found to be hot by itself.
constexpr Seconds short_run = 300ms;
/// Of the samples of a name. A few of them make it hot.
constexpr Seconds memory = 10s;

/// To the process and to halod together.
constexpr Seconds attach_cost = 4ms;
/// From the exec until new code runs.
constexpr Seconds attach_delay = 5ms;
/// A shorter run has no time for a pair of blocks.
constexpr Seconds shortest_run_to_tune = 12ms;
/// The rest after a run that did not pay is the shortest while such runs serve the tuning, and otherwise
/// grows.
constexpr Seconds shortest_rest = 100ms;
constexpr Seconds longest_rest = 10min;
constexpr double rest_growth = 4;

/// An exit may go unreported, and anyone can make up names.
constexpr std::size_t most_runs = 65'536;
constexpr std::size_t most_names = 8192;

} // namespace

void Arrivals::update(const std::string& text, Name& name) {
    const bool is_urgent =
        (name.is_known && name.brief_runs < telling_runs && name.futile_runs < most_futile_runs) ||
        (!name.rests_until && (name.is_known || name.cores >= Process::hot_cores));
    if (std::exchange(name.is_urgent, is_urgent) != is_urgent)
        set_urgent_(text, is_urgent);
}

void Arrivals::expect(const std::string& exe) {
    auto& [text, name] = *names_.try_emplace(Sampler::name_of(exe)).first;
    name.is_known = true;
    name.futile_runs = 0;
    update(text, name);
}

void Arrivals::reconsider() {
    for (auto& [text, name] : names_) {
        name.rest = {};
        name.futile_runs = 0;
        name.rests_until.reset();
        update(text, name);
    }
}

std::optional<Seconds> Arrivals::began(const Exec& exec) {
    if (runs_.size() >= most_runs)
        runs_.clear();
    const auto found = names_.find(exec.name);
    const Name name = found == names_.end() ? Name() : found->second;
    runs_[exec.pid] = {exec.name, name.is_urgent, name.is_urgent && !name.is_known};
    return name.is_urgent  ? std::optional<Seconds>(0s)
           : name.is_known ? std::optional(name.futile_runs < most_futile_runs ? brief_run : futile_delay)
                           : std::nullopt;
}

void Arrivals::sampled(pid_t pid, Seconds weight) {
    if (const auto run = runs_.find(pid); run != runs_.end())
        run->second.sampled += weight;
}

bool Arrivals::is_probing(pid_t pid) const {
    const auto run = runs_.find(pid);
    return run != runs_.end() && run->second.is_probe;
}

void Arrivals::ended(pid_t pid, Seconds age, Prospect prospect, Time now) {
    const auto node = runs_.extract(pid);
    if (!node)
        return;
    const Run& run = node.mapped();
    const Seconds heat = age < short_run ? run.sampled : 0s;
    if (!names_.contains(run.name) && heat == 0s)
        return;
    if (names_.size() >= most_names)
        std::erase_if(names_, [](const auto& each) { return !each.second.is_known; });
    Name& name = names_[run.name];
    name.cores = name.cores * std::exp((std::exchange(name.measured, now) - now) / memory) + heat / memory;
    name.brief_runs = age < brief_run ? std::min(name.brief_runs + 1, telling_runs) : 0;
    if (run.is_hurried)
        name.futile_runs =
            prospect.saving > 0 || prospect.is_at_work ? 0 : std::min(name.futile_runs + 1, most_futile_runs);
    if (run.is_hurried && (age - attach_delay) * prospect.saving >= attach_cost) {
        name.rest = {};
    } else if (run.is_hurried && !name.rests_until) {
        const bool serves =
            prospect.is_at_work && age >= shortest_run_to_tune && name.cores >= Process::hot_cores;
        name.rest = serves ? shortest_rest : std::clamp(rest_growth * name.rest, shortest_rest, longest_rest);
        name.rests_until = now + name.rest;
        next_step_ = std::min(next_step_, *name.rests_until);
    }
    update(run.name, name);
}

Time Arrivals::step(Time now) {
    if (now < next_step_)
        return next_step_;
    next_step_ = Time::max();
    for (auto& [text, name] : names_) {
        if (name.rests_until && now >= *name.rests_until) {
            name.rests_until.reset();
            update(text, name);
        }
        next_step_ = std::min(next_step_, name.rests_until.value_or(Time::max()));
    }
    return next_step_;
}

} // namespace halo
