#include "engine/roster.hpp"

#include <algorithm>

namespace halo {
namespace {

constexpr Seconds first_measurement = 80ms;
constexpr Seconds measurement_interval = 500ms;
constexpr Seconds idle_measurement_interval = 10s;
constexpr Seconds forgotten_after = 10s;
/// After an exec of a known program, to catch its libraries as they load.
constexpr unsigned urgent_looks = 5;
/// The sampler's events are read at least this often.
constexpr Seconds event_delay = 1s;
constexpr Seconds refusal_kept_for = 10min;
constexpr std::size_t most_kept_refusals = 16;

} // namespace

Process& Roster::track(pid_t pid, Time now) {
    const auto [entry, added] = processes_.try_emplace(pid, pid, now);
    if (added)
        due_ = std::min(due_, now + first_measurement);
    return entry->second;
}

void Roster::handle(const SamplerEvent& event, Time now) {
    std::visit([&](const auto& each) { on(each, now); }, event);
}

void Roster::on(const Sample& sample, Time now) {
    Process& process = track(sample.pid, now);
    if (now > std::exchange(process.active, now) + measurement_interval)
        due_ = now;
    if (process.instances.empty() || sample.stack.empty())
        return;
    const std::vector<std::uint64_t> stack = process.image->unwind(sample);
    if (!stack.empty() && !process.image->address_space().find(stack.back()))
        process.next_look = std::min<Time>(process.next_look, now + 200ms);
    for (const auto& instance : process.instances)
        instance->program().sample(*instance, stack, sample.weight);
}

void Roster::on(const Exec& exec, Time now) {
    remove(exec.pid, now);
    if (custody_.knows(executable_of(exec.pid))) {
        Process& process = track(exec.pid, now);
        process.urgent = true;
        // A short job would be half over before it was measured.
        process.cores = 1;
        due_ = now;
    }
}

void Roster::on(const Fork& fork, Time now) {
    processes_.erase(fork.child);
    const auto parent = processes_.find(fork.parent);
    if (parent == processes_.end())
        return;
    const bool open = parent->second.heir || !parent->second.instances.empty();
    if (!open && now > parent->second.closed + event_delay)
        return;
    Process& child = track(fork.child, now);
    child.heir = true;
    child.exe = parent->second.exe;
    child.grant = parent->second.grant;
    // It may have been forked just before its parent's gates were closed.
    if (!open)
        custody_.release(child, now);
}

void Roster::on(const Exit& exit, Time now) {
    remove(exit.pid, now);
}

Time Roster::step(Time now) {
    if (now < due_)
        return due_;
    due_ = now + measurement_interval;
    for (auto entry = processes_.begin(); entry != processes_.end();) {
        Process& process = entry->second;
        const bool idle = !process.hot() && now > process.active + 2 * measurement_interval;
        const Time measure_at =
            process.measured + (idle                                     ? idle_measurement_interval
                                : process.measured == process.first_seen ? first_measurement
                                                                         : 0.8 * measurement_interval);
        const bool gone = now >= measure_at && !process.measure(now);
        if (gone || (now > process.active + forgotten_after && process.instances.empty() && !process.heir)) {
            remove(entry++->first, now);
            continue;
        }
        if (now >= process.next_look && (process.hot() || process.urgent))
            examine(process, now);
        if (process.urgent)
            due_ = std::min(due_, process.next_look);
        if (process.measured == process.first_seen && measure_at > now)
            due_ = std::min(due_, measure_at);
        ++entry;
    }
    custody_.drop_old_programs(now);
    while (refused_.size() > most_kept_refusals ||
           (!refused_.empty() && now > refused_.back().first + refusal_kept_for))
        refused_.pop_back();
    return due_;
}

void Roster::examine(Process& process, Time now) {
    process.urgent &= ++process.looks < urgent_looks;
    process.next_look = now + (process.urgent              ? Seconds(2ms * (1 << process.looks))
                               : process.instances.empty() ? 10s
                                                           : 2s);
    custody_.examine(process, now);
}

void Roster::remove(pid_t pid, Time now) {
    const auto node = processes_.extract(pid);
    std::optional<ProcessStatus> last = node ? node.mapped().status() : std::nullopt;
    if (!last || !last->policy)
        return;
    std::erase_if(refused_, [&](const auto& each) {
        return each.second.exe == last->exe && each.second.uid == last->uid;
    });
    if (!last->reason)
        return;
    last->cpu_percent = 0;
    refused_.emplace_front(now, std::move(*last));
}

std::vector<ProcessStatus> Roster::status() const {
    std::vector<ProcessStatus> all;
    for (const auto& [pid, process] : processes_)
        if (std::optional<ProcessStatus> status = process.status())
            all.push_back(std::move(*status));
    return all;
}

std::vector<ProcessStatus> Roster::ended() const {
    std::vector<ProcessStatus> all;
    all.reserve(refused_.size());
    for (const auto& [time, status] : refused_)
        all.push_back(status);
    return all;
}

Regions Roster::admit(std::string_view token) {
    for (auto& [pid, process] : processes_)
        for (const auto& instance : process.instances)
            if (std::optional<Regions> regions = instance->admit(token))
                return std::move(*regions);
    throw Error("halod has not asked this process to attach");
}

void Roster::set_policy(PolicyLookup policy, Time now) {
    custody_.set_policy(std::move(policy));
    for (auto& [pid, process] : processes_) {
        process.next_look = now;
        if (process.heir || !process.instances.empty())
            examine(process, now);
    }
    due_ = now;
}

void Roster::revert(const std::string& target, Time now) {
    const bool is_pid =
        !target.empty() && target.size() < 10 && target.find_first_not_of("0123456789") == std::string::npos;
    if (is_pid && !processes_.contains(std::stoi(target)))
        throw Error("halod has not seen a process with PID {}; haloctl status lists those that it has",
                    target);
    const auto runs_it = [&](const auto& entry) { return entry.second.exe == target; };
    if (!is_pid && !target.empty() && !custody_.knows(target) && std::ranges::none_of(processes_, runs_it))
        throw Error("halod knows no program {}; haloctl status lists those that it does", target);
    custody_.revert(target);
    for (auto& [pid, process] : processes_) {
        if (custody_.is_reverted(process) && (process.heir || !process.instances.empty())) {
            custody_.release(process, now);
            examine(process, now);
        }
    }
}

void Roster::end_reverts() {
    for (auto& [pid, process] : processes_)
        if (custody_.is_reverted(process))
            process.next_look = {};
    custody_.end_reverts();
}

void Roster::forget(const std::string& exe, Time now) {
    if (!custody_.knows(exe))
        throw Error("nothing is stored about {}; give the path that haloctl status shows", exe);
    for (auto& [pid, process] : processes_) {
        if (process.exe == exe || std::ranges::any_of(process.instances, [&](const auto& each) {
                return each->program().exe() == exe;
            })) {
            custody_.release(process, now);
            process.next_look = now;
        }
    }
    custody_.forget(exe);
}

} // namespace halo
