#include "engine/roster.hpp"

#include "base/log.hpp"

#include <unistd.h>

#include <algorithm>

namespace halo {
namespace {

constexpr Seconds first_measurement = 80ms;
constexpr Seconds measurement_interval = 500ms;
constexpr Seconds idle_measurement_interval = 10s;
constexpr Seconds forgotten_after = 10s;
constexpr Seconds program_kept_for = 10min;
constexpr std::size_t most_idle_programs = 64;
/// After an exec of a known program, to catch its libraries as they load.
constexpr unsigned urgent_looks = 5;

bool has_ir(const Process& process) {
    return std::ranges::any_of(process.image->modules(),
                               [](const Module& each) { return Catalog::built_with_halo(*each.file); });
}

/// Closes all gates of a process that has no instances, such as a child that has only inherited its code.
void close_inherited_gates(Process& process, Services& services) {
    const ProcessMemory memory(process.pid);
    const ProcessImage image(process.pid, services.files);
    for (const Module& module : image.modules()) {
        if (!Catalog::built_with_halo(*module.file))
            continue;
        const Catalog catalog(module.file);
        Gates(memory, module.bias, module.bias + catalog.runtime().slots).close_all(catalog.records());
    }
}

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
    processes_.erase(exec.pid);
    const std::string exe = executable_of(exec.pid);
    if (services_.store.knows_path(exe) ||
        std::ranges::any_of(programs_, [&](const auto& entry) { return entry.second->exe() == exe; })) {
        track(exec.pid, now).urgent = true;
        due_ = now;
    }
}

void Roster::on(const Fork& fork, Time now) {
    processes_.erase(fork.child);
    const auto parent = processes_.find(fork.parent);
    if (parent != processes_.end() && (parent->second.heir || !parent->second.instances.empty())) {
        Process& child = track(fork.child, now);
        child.heir = true;
        child.exe = parent->second.exe;
        child.grant = parent->second.grant;
    }
}

void Roster::on(const Exit& exit, Time) {
    processes_.erase(exit.pid);
}

bool Roster::is_reverted(const Process& process) const {
    return reverted_.contains("") || reverted_.contains(process.exe) ||
           reverted_.contains(std::to_string(process.pid));
}

std::string Roster::why_untouched(const Process& process) const {
    if (!has_ir(process))
        return "it was not built with -fhalo; rebuild it with halo-cc, and keep its .halo sections";
    if (!process.grant)
        return "no policy matches it; add one in /etc/halo/policy.d";
    if (process.grant->settings.mode == Mode::Off)
        return "its policy has mode = \"off\"";
    if (process.grant->settings.mode == Mode::Observe)
        return "its policy has mode = \"observe\"";
    return is_reverted(process) ? "it was reverted; run haloctl resume" : "";
}

void Roster::adopt_modules(Process& process, Time now) {
    std::erase_if(process.instances, [](const auto& instance) { return instance->stale(); });
    // A copy, since making an instance refreshes the image.
    for (const Module& module : std::vector(process.image->modules())) {
        if (!Catalog::built_with_halo(*module.file) ||
            std::ranges::any_of(process.instances,
                                [&](const auto& each) { return each->bias() == module.bias; }))
            continue;
        const std::string key =
            Program::key_of(*module.file, process.facts.uid, process.grant->settings, services_);
        if (!programs_.contains(key))
            programs_.emplace(key, std::make_unique<Program>(key, module.file, process, services_, now));
        Program& program = *programs_.at(key);
        program.add(
            process.instances.emplace_back(std::make_shared<Instance>(process, program, module, services_)),
            now);
        sampler_.watch(process.pid, true);
    }
    for (const auto& instance : process.instances) {
        instance->attempt(now, [&] { instance->find_unwinder(); });
        instance->program().redeploy();
    }
}

void Roster::examine(Process& process, Time now) {
    process.urgent &= ++process.looks < urgent_looks;
    process.next_look = now + (process.urgent              ? Seconds(2ms * (1 << process.looks))
                               : process.instances.empty() ? 10s
                                                           : 2s);
    const std::string earlier_reason = process.reason;
    try {
        process.exe = executable_of(process.pid);
        if (process.exe.empty())
            return;
        if (process.image)
            process.image->refresh();
        else
            process.image.emplace(process.pid, services_.files);
        const KernelFacts facts = kernel_facts(process.image->address_space().thread());
        if (process.pid == getpid() || facts.parent == getpid()) {
            process.exe.clear();
            process.next_look = Time::max();
            return;
        }

        const std::optional<Grant> grant = policy_(process.pid);
        const auto same_code = [&](const Instance& instance) {
            return grant &&
                   instance.program().key() == Program::key_of(instance.program().catalog().file(), facts.uid,
                                                               grant->settings, services_);
        };
        const bool changed = grant.has_value() != process.grant.has_value() ||
                             (grant && grant->settings != process.grant->settings);
        if (process.instances.empty() ? changed : !same_code(*process.instances.front()))
            release(process, now);
        if (grant && (changed || !process.allowance))
            process.allowance.emplace(grant->settings.max_slowdown);
        process.facts = facts;
        process.grant = grant;

        if (const std::string why = why_untouched(process); !why.empty()) {
            release(process, now);
            process.reason = why;
        } else {
            if (process.instances.empty())
                process.reason.clear();
            adopt_modules(process, now);
        }
    } catch (const Error& error) {
        process.reason = error.what();
    }
    if (process.instances.empty() && !process.urgent)
        process.image.reset();
    if (process.grant && process.hot() && process.reason != earlier_reason && !process.reason.empty())
        log::info("{} (PID {}) is left alone: {}", process.exe, process.pid, process.reason);
}

void Roster::release(Process& process, Time now) {
    for (const auto& instance : process.instances)
        instance->attempt(now, [&] { instance->close_gates(); });
    try {
        if (std::exchange(process.heir, false))
            close_inherited_gates(process, services_);
    } catch (const Error& error) {
        log::debug("process {}: {}", process.pid, error.what());
    }
    if (!std::exchange(process.instances, {}).empty())
        sampler_.watch(process.pid, false);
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
            entry = processes_.erase(entry);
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
    drop_old_programs(now);
    return due_;
}

void Roster::drop_old_programs(Time now) {
    std::multimap<Time, std::string, std::greater<>> unused;
    for (const auto& [key, program] : programs_)
        if (!program->has_instances())
            unused.emplace(program->last_seen(), key);
    for (std::size_t count = 0; const auto& [seen, key] : unused)
        if (++count > most_idle_programs || now > seen + program_kept_for)
            programs_.erase(key);
}

std::vector<Program*> Roster::programs() const {
    std::vector<Program*> all;
    all.reserve(programs_.size());
    for (const auto& [key, program] : programs_)
        all.push_back(program.get());
    return all;
}

std::vector<ProcessStatus> Roster::status() const {
    std::vector<ProcessStatus> all;
    for (const auto& [pid, process] : processes_) {
        if (process.exe.empty() || process.looks == 0 || (!process.hot() && process.instances.empty()))
            continue;
        std::string reason = process.reason;
        bool any_section = false;
        bool at_work = false;
        bool any_winner = false;
        for (const auto& instance : process.instances) {
            reason = reason.empty() ? instance->program().reason() : reason;
            for (const auto& section : instance->program().sections()) {
                any_section |= section->refusal().empty();
                at_work |= !section->at_rest() && instance->program().is_warm(section->root());
                any_winner |= section->has_winner() && instance->attached();
            }
        }
        if (any_section && process.reason.empty())
            reason = at_work || any_winner ? "" : "no new version was faster";

        std::string state = any_winner && !at_work ? "tuned" : any_section ? "tuning" : "profiling";
        if (!reason.empty() && !any_winner)
            state = process.grant && process.grant->settings.mode == Mode::Observe ? "observed" : "untouched";
        all.push_back({.pid = pid,
                       .uid = process.facts.uid,
                       .exe = process.exe,
                       .cpu_percent = 100 * process.cores,
                       .state = state,
                       .reason = reason.empty() ? std::nullopt : std::optional(reason),
                       .policy = process.grant ? std::optional(process.grant->source) : std::nullopt});
    }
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
    policy_ = std::move(policy);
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
    reverted_.insert(target);
    for (auto& [pid, process] : processes_) {
        if (is_reverted(process) && (process.heir || !process.instances.empty())) {
            release(process, now);
            examine(process, now);
        }
    }
}

void Roster::end_reverts() {
    for (auto& [pid, process] : processes_)
        if (is_reverted(process))
            process.next_look = {};
    reverted_.clear();
}

void Roster::forget(const std::string& exe, Time now) {
    const auto is_forgotten = [&](const Program& program) { return program.exe() == exe; };
    for (auto& [pid, process] : processes_) {
        if (process.exe == exe || std::ranges::any_of(process.instances, [&](const auto& each) {
                return is_forgotten(each->program());
            })) {
            release(process, now);
            process.next_look = now;
        }
    }
    std::erase_if(programs_, [&](const auto& entry) { return is_forgotten(*entry.second); });
    services_.store.forget(exe);
}

} // namespace halo
