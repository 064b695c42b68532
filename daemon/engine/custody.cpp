#include "engine/custody.hpp"

#include "base/log.hpp"
#include "engine/private_runs.hpp"
#include "engine/survivors.hpp"
#include "schedule/sampling.hpp"

#include <unistd.h>

#include <algorithm>

namespace halo {
namespace {

constexpr Seconds program_kept_for = 10min;
constexpr std::size_t most_idle_programs = 64;

bool has_ir(const Process& process) {
    return std::ranges::any_of(process.image->modules(),
                               [](const Module& each) { return Catalog::built_with_halo(*each.file); });
}

/// Closes all gates of a process that has no instances, such as a child that has only inherited its code.
void close_inherited_gates(Process& process, Services& services) {
    ProcessImage image(process.pid, services.files);
    // A copy, since reaching a module refreshes the image.
    for (const Module& module : std::vector(image.modules())) {
        if (!Catalog::built_with_halo(*module.file))
            continue;
        const Catalog catalog(module.file);
        Gates(reach(process.pid, image, module, catalog), module.bias).close_all(catalog.records());
    }
}

} // namespace

Custody::Custody(Services& services, Sampler& sampler, Arrivals& arrivals, PolicyLookup policy,
                 Admission admission)
    : services_(services), sampler_(sampler), arrivals_(arrivals), policy_(std::move(policy)),
      admission_(admission), quarantines_(services.store, admission.witness) {
    expect_stored_programs();
}

void Custody::expect_stored_programs() {
    for (const std::string& exe : services_.store.paths())
        arrivals_.expect(exe);
}

bool Custody::is_reverted(const Process& process) const {
    return admission_.orders.is_reverted(process.pid, process.facts.exe);
}

std::string Custody::why_untouched(const Process& process) const {
    if (!has_ir(process))
        return "it was not built with -fhalo; rebuild it with halo-cc and no sanitizer, and keep its .halo "
               "sections";
    if (!process.grant)
        return "no policy matches it; add one in /etc/halo/policy.d";
    if (!process.grant->doubt.empty() &&
        (!process.holds_code() || process.grant->settings.mode != Mode::Tune))
        return process.grant->doubt;
    if (process.grant->settings.mode == Mode::Off)
        return "its policy has mode = \"off\"";
    if (process.grant->settings.mode == Mode::Observe)
        return "its policy has mode = \"observe\"";
    if (process.in_another_run.value_or(false))
        return "it was started by haloctl run, whose daemon alone may tune it; restart it outside that";
    if (!services_.is_private && maps_arena(process.image->address_space(), private_arena))
        return "haloctl run has tuned it; restart it outside that";
    if (process.quarantined)
        return quarantines_.reason(process);
    if (!services_.store.was_read())
        return "the store cannot be read, and may hold a quarantine for it; haloctl status says why";
    return is_reverted(process) ? "it was reverted; run haloctl resume" : "";
}

void Custody::adopt_modules(Process& process, Time now) {
    std::erase_if(process.instances, [](const auto& instance) { return instance->stale(); });
    // A copy, since making an instance refreshes the image.
    for (const Module& module : std::vector(process.image->modules())) {
        if (!Catalog::built_with_halo(*module.file) ||
            std::ranges::any_of(process.instances,
                                [&](const auto& each) { return each->bias() == module.bias; }))
            continue;
        const std::string key =
            Program::key_of(*module.file, process.facts.uid, process.grant->settings, services_);
        if (!programs_.contains(key)) {
            programs_.emplace(key, std::make_unique<Program>(key, module.file, process, services_, now));
            arrivals_.expect(process.facts.exe);
        }
        Program& program = *programs_.at(key);
        program.offer(module.file);
        program.add(
            process.instances.emplace_back(std::make_shared<Instance>(process, program, module, services_)),
            now);
        sampler_.watch(process.pid, true);
    }
    for (const auto& instance : process.instances) {
        instance->program().follow(process.grant->settings);
        instance->program().redeploy(*instance);
    }
}

void Custody::examine(Process& process, Time now) {
    const std::string earlier_reason = process.reason;
    try {
        if (process.image)
            process.image->refresh();
        else
            process.image.emplace(process.pid, services_.files);
        // /proc says little of a leader that has left before the other threads.
        const KernelFacts facts = kernel_facts(process.image->address_space().thread());
        process.facts.exe = facts.exe;
        if (process.pid == getpid() || facts.parent == getpid()) {
            process.facts.exe.clear();
            process.image.reset();
            return;
        }

        const std::optional<Grant> grant = policy_(facts);
        const auto same_code = [&](const Instance& instance) {
            return grant &&
                   instance.program().key() == Program::key_of(instance.program().catalog().file(), facts.uid,
                                                               grant->settings, services_);
        };
        const bool changed = grant.has_value() != process.grant.has_value() ||
                             (grant && grant->settings != process.grant->settings);
        // What an earlier halod left in is compared with the stored winners instead.
        const bool first_look = !process.identified;
        if (process.instances.empty() ? changed && !first_look : !same_code(*process.instances.front()))
            release(process, !grant ? "no policy matches it any more" : "its policy or its user has changed",
                    now);
        if (grant && (changed || !process.allowance))
            process.allowance.emplace(slowdown_for_trials(grant->settings.max_slowdown));
        process.facts = facts;
        process.identified = true;
        process.grant = grant;
        process.quarantined = grant && quarantines_.covering(process);
        if (grant && !process.in_another_run.has_value() && has_ir(process))
            process.in_another_run = belongs_to_another_run(process.pid, admission_.ancestor);

        if (const std::string why = why_untouched(process); !why.empty()) {
            release(process, why, now);
            process.reason = why;
        } else {
            if (process.instances.empty())
                process.reason.clear();
            adopt_modules(process, now);
        }
    } catch (const Error& error) {
        if (executable_of(process.pid).empty())
            return;
        process.reason = error.what();
    }
    if (process.instances.empty() && !process.urgent)
        process.image.reset();
    if (process.grant && process.hot() && process.reason != earlier_reason && !process.reason.empty())
        log::info("{} (PID {}) is left alone: {}", process.facts.exe, process.pid, process.reason);
}

void Custody::release(Process& process, std::string_view cause, Time now) {
    if (process.holds_code())
        process.closed = now;
    for (const auto& instance : process.instances) {
        instance->attempt(now, [&] { instance->close_gates(); });
        instance->program().remove(*instance, cause);
    }
    try {
        if (std::exchange(process.heir, false))
            close_inherited_gates(process, services_);
    } catch (const Error& error) {
        log::debug("process {}: {}", process.pid, error.what());
    }
    quarantines_.clear(process);
    if (!std::exchange(process.instances, {}).empty())
        sampler_.watch(process.pid, false);
}

void Custody::drop(const std::string& key) {
    if (const auto found = programs_.find(key); found != programs_.end() && !found->second->has_instances())
        programs_.erase(found);
}

void Custody::drop_old_programs(Time now) {
    std::multimap<Time, std::string, std::greater<>> unused;
    for (const auto& [key, program] : programs_)
        if (!program->has_instances())
            unused.emplace(program->last_seen(), key);
    for (std::size_t count = 0; const auto& [seen, key] : unused)
        if (++count > most_idle_programs || now > seen + program_kept_for)
            programs_.erase(key);
}

std::vector<Program*> Custody::programs() const {
    std::vector<Program*> all;
    all.reserve(programs_.size());
    for (const auto& [key, program] : programs_)
        all.push_back(program.get());
    return all;
}

bool Custody::knows(const std::string& exe) const {
    return quarantines_.holds(exe) || services_.store.knows_path(exe) ||
           std::ranges::any_of(programs_, [&](const auto& entry) { return entry.second->exe() == exe; });
}

void Custody::forget(const std::string& exe) {
    services_.store.forget(exe);
    std::erase_if(programs_, [&](const auto& entry) { return entry.second->exe() == exe; });
}

} // namespace halo
