#include "engine/roster.hpp"

#include "base/log.hpp"

#include <algorithm>

namespace halo {
namespace {

constexpr Seconds first_measurement = 80ms;
constexpr Seconds measurement_interval = 500ms;
constexpr Seconds idle_measurement_interval = 10s;
constexpr Seconds census_interval = 2s;
constexpr Seconds forgotten_after = 30s;
/// After an exec of a known program, to catch its libraries as they load.
constexpr unsigned urgent_looks = 5;
/// Keeps a step short, since the bus waits for it.
constexpr unsigned looks_in_step = 8;
/// The sampler's events are read at least this often.
constexpr Seconds event_delay = 1s;
constexpr Seconds refusal_kept_for = 10min;
constexpr std::size_t most_kept_refusals = 16;
constexpr std::string_view in_quarantine = "its program is quarantined";

/// A look costs up to milliseconds, and a process that has long been left alone seldom changes.
Seconds look_interval(const Process& process, Time now) {
    if (process.urgent)
        return 2ms * (1 << process.looks);
    if (!process.instances.empty())
        return process.cores >= Process::hot_cores ? 2s : 30s;
    return std::clamp<Seconds>(now - process.first_seen, 5s, process.grant ? 1min : 10min);
}

/// A process with new code may load a library or change its user whenever it runs, however little.
bool wants_looks(const Process& process) {
    return process.hot() || process.urgent || (!process.instances.empty() && process.cores > 0);
}

} // namespace

Process& Roster::track(pid_t pid, Time now) {
    const auto [entry, added] = processes_.try_emplace(pid, pid, now);
    if (added)
        due_ = std::min(due_, now + first_measurement);
    return entry->second;
}

void Roster::adopt(pid_t pid, Time now) {
    Process& process = track(pid, now);
    process.heir = true;
    process.active = {};
    examine(process, now);
}

void Roster::handle(const SamplerEvent& event, Time now) {
    std::visit([&](const auto& each) { on(each, now); }, event);
}

void Roster::on(const Sample& sample, Time now) {
    Process& process = track(sample.pid, now);
    if (now > std::exchange(process.active, now) + measurement_interval)
        due_ = now;
    const ProcessImage* image = process.stack_reader();
    if (!image || sample.stack.empty())
        return samples_.add(process, {&sample.registers.ip, 1}, sample.weight, now);
    const std::vector<std::uint64_t> stack = image->unwind(sample);
    samples_.add(process, stack, sample.weight, now);
    if (!image->address_space().find(stack.back()))
        process.next_look = std::min<Time>(process.next_look, now + 200ms);
    for (const auto& instance : process.instances)
        instance->program().sample(*instance, stack, sample.weight);
}

void Roster::on(const Exec& exec, Time now) {
    remove(exec.pid, now);
    if (exec.name.empty())
        return;
    Process& process = track(exec.pid, now);
    process.arrived_as = exec.name;
    process.urgent = true;
    process.next_look = now + (arrivals_.is_brief(exec.name) ? Arrivals::brief_run : 0s);
    due_ = std::min(due_, process.next_look);
}

void Roster::on(const Fork& fork, Time now) {
    processes_.erase(fork.child);
    const auto parent = processes_.find(fork.parent);
    if (parent == processes_.end())
        return;
    const bool open = parent->second.holds_code();
    if (!open && now > parent->second.closed + event_delay)
        return;
    Process& child = track(fork.child, now);
    child.heir = true;
    child.identified = parent->second.identified;
    child.facts = parent->second.facts;
    child.grant = parent->second.grant;
    child.in_another_run = parent->second.in_another_run;
    child.exposures = parent->second.exposures;
    for (const auto& exposure : child.exposures)
        exposure->heirs.insert(child.pid);
    // It may have been forked just before its parent's gates were closed.
    if (!open)
        custody_.release(child, "its parent's code was taken out", now);
}

void Roster::on(const Exit& exit, Time now) {
    const auto found = processes_.find(exit.pid);
    if (found == processes_.end())
        return;
    if (!found->second.arrived_as.empty())
        arrivals_.ended(found->second.arrived_as, exit.age);
    if (custody_.quarantines().judge(found->second, exit))
        quarantine(found->second, now);
    else
        remove(exit.pid, now);
}

/// Removes a process that has crashed, and takes its program's new code out of all others.
void Roster::quarantine(Process& crashed, Time now) {
    std::set<std::string> programs;
    for (const auto& exposure : crashed.exposures)
        programs.insert(exposure->program);
    custody_.release(crashed, in_quarantine, now);
    remove(crashed.pid, now);
    enforce_quarantines(programs, now);
    hear_witness(now);
}

void Roster::enforce_quarantines(const std::set<std::string>& programs, Time now) {
    for (auto& [pid, process] : processes_) {
        if (process.holds_code() && custody_.quarantines().covering(process)) {
            custody_.release(process, in_quarantine, now);
            examine(process, now);
        }
    }
    for (const std::string& program : programs)
        custody_.drop(program);
}

void Roster::hear_witness(Time now) {
    if (const std::set<std::string> programs = custody_.quarantines().hear_witness(); !programs.empty())
        enforce_quarantines(programs, now);
}

void Roster::brief_witness() {
    for (auto& [pid, process] : processes_)
        custody_.quarantines().brief_witness(process);
}

void Roster::reconsider(Time now) {
    custody_.expect_stored_programs();
    for (auto& [pid, process] : processes_)
        process.next_look = now;
    due_ = now;
}

void Roster::count_kin(Time now) {
    next_census_ = now + census_interval;
    std::map<std::string_view, double> cores;
    // A young process may be about to end, so attaching to it is worth less.
    const auto counts = [&](const Process& process) {
        return process.cores > 0 && now > process.first_seen + 1s;
    };
    for (auto& [pid, process] : processes_) {
        if (counts(process) && process.facts.exe.empty() && process.looks == 0)
            process.facts.exe = executable_of(pid);
        if (counts(process) && !process.facts.exe.empty())
            cores[process.facts.exe] += process.cores;
    }
    for (auto& [pid, process] : processes_)
        process.kin_cores = counts(process) ? cores[process.facts.exe] : 0;
}

Time Roster::step(Time now) {
    if (now < due_)
        return due_;
    due_ = now + measurement_interval;
    if (now >= next_census_)
        count_kin(now);
    unsigned looks = 0;
    for (auto entry = processes_.begin(); entry != processes_.end();) {
        Process& process = entry->second;
        const bool idle =
            process.cores < Process::hot_cores && now > process.active + 2 * measurement_interval;
        const Time measure_at =
            process.measured + (idle                                     ? idle_measurement_interval
                                : process.measured == process.first_seen ? first_measurement
                                                                         : 0.8 * measurement_interval);
        // The report of its exit, which tells of a crash, may still be on its way.
        const bool gone = now >= measure_at && !process.measure(now) && std::exchange(process.gone, true);
        if (gone || (now > process.active + forgotten_after && !process.hot() && !process.holds_code() &&
                     process.exposures.empty())) {
            remove(entry++->first, now);
            continue;
        }
        if (now >= process.next_look && wants_looks(process)) {
            if (looks++ < looks_in_step)
                examine(process, now);
            else
                due_ = now;
        }
        if (process.urgent)
            due_ = std::min(due_, process.next_look);
        if (process.measured == process.first_seen && measure_at > now)
            due_ = std::min(due_, measure_at);
        ++entry;
    }
    samples_.trim(now);
    custody_.drop_old_programs(now);
    custody_.quarantines().tidy(now);
    while (refused_.size() > most_kept_refusals ||
           (!refused_.empty() && now > refused_.back().first + refusal_kept_for))
        refused_.pop_back();
    return due_;
}

void Roster::examine(Process& process, Time now) {
    if (process.urgent && process.looks == 0) {
        // So far only the start of its name is known to match.
        process.urgent = custody_.knows(executable_of(process.pid));
        if (!process.urgent)
            return;
        // A short job would be half over before it was measured.
        process.cores = process.measured == process.first_seen ? 1 : process.cores;
    }
    process.urgent &= ++process.looks < urgent_looks;
    custody_.examine(process, now);
    process.urgent &= process.grant.has_value() || process.facts.exe.empty();
    process.next_look = now + look_interval(process, now);
    observe(process);
}

/// Has the stacks of a process sampled for the report, if a policy covers it and they are not already.
void Roster::observe(Process& process) try {
    if (!process.instances.empty()) {
        process.observed.reset();
    } else if (process.grant && process.grant->settings.mode != Mode::Off && process.hot()) {
        if (process.observed)
            process.observed->refresh();
        else
            process.observed.emplace(process.pid, services_.files);
        sampler_.watch(process.pid, true);
    } else if (std::exchange(process.observed, std::nullopt)) {
        sampler_.watch(process.pid, false);
    }
} catch (const Error& error) {
    log::debug("process {}: {}", process.pid, error.what());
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
            if (std::optional<Regions> regions = instance->admit(token)) {
                instance->program().hurry();
                return std::move(*regions);
            }
    throw Error("halod has not asked this process to attach");
}

void Roster::set_policy(PolicyLookup policy, Time now) {
    custody_.set_policy(std::move(policy));
    for (auto& [pid, process] : processes_) {
        process.next_look = now;
        if (process.holds_code() || process.observed)
            examine(process, now);
    }
    due_ = now;
}

void Roster::revert(const std::string& target, Orders& orders, Time now) {
    const bool is_pid =
        !target.empty() && target.size() < 10 && target.find_first_not_of("0123456789") == std::string::npos;
    if (is_pid && !processes_.contains(std::stoi(target)))
        throw Error("halod has not seen a process with PID {}; haloctl status lists those that it has",
                    target);
    const auto runs_it = [&](const auto& entry) { return entry.second.facts.exe == target; };
    if (!is_pid && !target.empty() && !custody_.knows(target) && std::ranges::none_of(processes_, runs_it))
        throw Error("halod knows no program {}; haloctl status lists those that it does", target);
    if (is_pid)
        orders.revert_process(std::stoi(target));
    else if (target.empty())
        orders.revert_all();
    else
        orders.revert_program(target);
    for (auto& [pid, process] : processes_) {
        if (custody_.is_reverted(process) && process.holds_code()) {
            custody_.release(process, "haloctl revert asked for that", now);
            examine(process, now);
        }
    }
}

void Roster::end_reverts(Orders& orders) {
    for (auto& [pid, process] : processes_)
        if (custody_.is_reverted(process))
            process.next_look = {};
    orders.resume();
}

void Roster::forget(const std::string& exe, Time now) {
    hear_witness(now);
    if (services_.store.was_read() && !custody_.knows(exe))
        throw Error("nothing is stored about {}; give the path that haloctl status shows", exe);
    for (auto& [pid, process] : processes_) {
        if (process.facts.exe == exe || process.quarantined ||
            std::ranges::any_of(process.instances,
                                [&](const auto& each) { return each->program().exe() == exe; })) {
            custody_.release(process, "haloctl forget asked for that", now);
            process.next_look = now;
        }
    }
    due_ = now;
    custody_.forget(exe);
}

} // namespace halo
