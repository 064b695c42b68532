#include "admit/roster.hpp"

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

/// A look costs up to milliseconds, and a process that has long been left alone seldom changes.
Seconds look_interval(const Process& process, Time now) {
    if (process.urgent)
        return 2ms * (1 << process.looks);
    if (process.is_admitted())
        return process.cores >= Process::hot_cores ? 2s : 30s;
    return std::clamp<Seconds>(now - process.first_seen, 5s, process.grant ? 1min : 10min);
}

/// A process with new code may load a library or change its user whenever it runs, however little.
bool wants_looks(const Process& process) {
    return process.hot() || process.is_forebear() || process.urgent ||
           (process.is_admitted() && process.cores > 0);
}

Time next_measurement(const Process& process, Time now) {
    if (process.cores < Process::hot_cores && now > process.active + 2 * measurement_interval)
        return process.measured + idle_measurement_interval;
    return process.measured +
           (process.measured == process.first_seen ? first_measurement : 0.8 * measurement_interval);
}

bool is_of_no_concern(const Process& process, Time now) {
    return now > process.active + forgotten_after && !process.hot() && !process.is_forebear() &&
           !process.holds_code() && process.given_code.empty();
}

} // namespace

Process& Roster::track(pid_t pid, Time now) {
    const auto [entry, added] = processes_.try_emplace(pid, pid, now);
    if (added)
        next_step_ = std::min(next_step_, now + first_measurement);
    return entry->second;
}

Process* Roster::find(pid_t pid) {
    const auto found = processes_.find(pid);
    return found == processes_.end() ? nullptr : &found->second;
}

Process& Roster::note_sample(pid_t pid, Time now) {
    Process& process = track(pid, now);
    if (now > std::exchange(process.active, now) + measurement_interval)
        next_step_ = now;
    return process;
}

void Roster::note_arrival(const Exec& exec, Seconds delay, Time now) {
    Process& process = track(exec.pid, now);
    process.urgent = true;
    process.next_look = now + delay;
    next_step_ = std::min(next_step_, process.next_look);
}

Process* Roster::note_fork(const Fork& fork, Time now) {
    const Process* parent = find(fork.parent);
    // It may have been forked just before its parent's gates were closed.
    if (!parent || (!parent->holds_code() && now > parent->closed + event_delay))
        return nullptr;
    Process& child = track(fork.child, now);
    child.inherits_code = true;
    child.identified = parent->identified;
    child.facts = parent->facts;
    child.grant = parent->grant;
    child.in_another_run = parent->in_another_run;
    child.given_code = parent->given_code;
    for (const auto& given : child.given_code)
        given->sharers[child.pid] = &child;
    return &child;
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

Roster::Due Roster::step(Time now) {
    next_step_ = now + measurement_interval;
    if (now >= next_census_)
        count_kin(now);
    Due due;
    for (auto& [pid, process] : processes_) {
        process.brood.fade(now);
        const Time measure_at = next_measurement(process, now);
        // The report of its exit, which tells of a crash, may still be on its way.
        const bool gone = now >= measure_at && !process.measure(now) && std::exchange(process.gone, true);
        if (gone || is_of_no_concern(process, now)) {
            due.forgotten.push_back(pid);
            continue;
        }
        if (now < process.next_look || !wants_looks(process))
            next_step_ = process.urgent ? std::min(next_step_, process.next_look) : next_step_;
        else if (due.looks.size() < looks_in_step)
            due.looks.push_back(pid);
        else
            next_step_ = now;
        if (process.measured == process.first_seen && measure_at > now)
            next_step_ = std::min(next_step_, measure_at);
    }
    return due;
}

bool Roster::begin_look(Process& process, const std::function<bool(const std::string&)>& is_known) {
    if (process.urgent && process.looks == 0) {
        // So far only the start of its name is known to match.
        process.urgent = is_known(executable_of(process.pid));
        if (!process.urgent)
            return false;
        // A short job would be half over before it was measured.
        process.cores = process.measured == process.first_seen ? 1 : process.cores;
    }
    process.urgent &= ++process.looks < urgent_looks;
    return true;
}

void Roster::end_look(Process& process, Time now) {
    process.urgent &= process.grant.has_value() || process.facts.exe.empty();
    process.next_look = now + look_interval(process, now);
    if (process.urgent)
        next_step_ = std::min(next_step_, process.next_look);
}

void Roster::look_soon(Process& process, Time now) {
    next_step_ = process.next_look = now;
}

} // namespace halo
