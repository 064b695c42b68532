#include "engine/processes.hpp"

#include "attach/reach.hpp"
#include "base/log.hpp"
#include "report/journal.hpp"

#include <algorithm>

namespace halo {
namespace {

constexpr std::string_view in_quarantine = "its program is quarantined";
/// After a stack that leads out of all known mappings.
constexpr Seconds next_look_for_maps = 200ms;

} // namespace

Processes::Processes(Sampler& sampler, ElfCache& files, Invitations& invitations, Authorities authorities,
                     Program::MakeParts make_parts)
    : sampler_(sampler), files_(files), orders_(authorities.orders), store_(authorities.store),
      quarantines_(authorities.store, authorities.witness),
      admission_(std::move(authorities.policy), orders_, quarantines_, store_, authorities.ancestor),
      arrivals_(std::bind_front(&Sampler::expect, &sampler)),
      programs_(authorities.store, invitations, arrivals_, std::move(make_parts)) {
    hear_witness(Clock::now());
}

void Processes::adopt(pid_t pid, Time now) {
    Process& process = roster_.track(pid, now);
    process.inherits_code = true;
    process.active = {};
    examine(process, now);
}

void Processes::handle(const SamplerEvent& event, Time now) {
    std::visit([&](const auto& each) { on(each, now); }, event);
}

void Processes::on(const Sample& sample, Time now) {
    arrivals_.sampled(sample.pid, sample.weight);
    Process& sampled = roster_.note_sample(sample.pid, now);
    Process* forebear = sample.forebear ? &roster_.track(sample.forebear, now) : nullptr;
    // A fork that has not been looked at has its parent's code, at its parent's addresses.
    const bool is_unattended = forebear && sampled.looks == 0;
    if (forebear)
        forebear->brood.sampled(sample.weight, is_unattended, now);
    Process& process = is_unattended && forebear->is_admitted() ? *forebear : sampled;
    const ProcessImage* image = process.stack_reader();
    const bool has_stack = image && !sample.stack.empty();
    const std::vector<std::uint64_t> stack =
        has_stack ? image->unwind(sample) : std::vector<std::uint64_t>{sample.registers.ip};
    if (has_stack && !image->address_space().find(stack.back()))
        process.next_look = std::min<Time>(process.next_look, now + next_look_for_maps);
    std::vector<const Instance*> instances;
    for (const auto& [program, instance] : programs_.members_of(process.pid)) {
        instances.push_back(instance.get());
        if (has_stack)
            program->sample(*instance, stack, sample.weight);
        if (has_stack && sample.pid == process.pid)
            instance->renewal().sampled(sample, stack);
    }
    samples_.add(process, instances, stack, sample.weight, now);
}

void Processes::on(const Exec& exec, Time now) {
    remove(exec.pid, now);
    if (const std::optional<Seconds> delay = arrivals_.began(exec))
        roster_.note_arrival(exec, *delay, now);
}

void Processes::on(const Fork& fork, Time now) {
    remove(fork.child, now);
    if (Process* child = roster_.note_fork(fork, now); child && !roster_.find(fork.parent)->holds_code())
        release(*child, "its parent's code was taken out", now);
}

void Processes::on(const Exit& exit, Time now) {
    Arrivals::Prospect prospect;
    for (const auto& [program, instance] : programs_.members_of(exit.pid)) {
        prospect.saving += program->likely_saving();
        prospect.is_at_work |= program->has_work();
    }
    arrivals_.ended(exit.pid, exit.age, prospect, now);
    Process* process = roster_.find(exit.pid);
    if (!process)
        return;
    const std::optional<Quarantines::Begun> quarantine = quarantines_.judge(*process, exit);
    if (!quarantine)
        return remove(exit.pid, now);
    journal(*quarantine);
    release(*process, in_quarantine, now);
    remove(exit.pid, now);
    enforce(*quarantine, now);
    hear_witness(now);
}

/// Takes the new code of a program that has crashed out of all other processes.
void Processes::enforce(const Quarantines::Begun& quarantine, Time now) {
    for (auto& [pid, process] : roster_.all()) {
        if (process.holds_code() && quarantines_.covering(process)) {
            release(process, in_quarantine, now);
            examine(process, now);
        }
    }
    for (const std::string& program : quarantine.programs)
        programs_.drop(program);
}

void Processes::hear_witness(Time now) {
    for (const Quarantines::Begun& quarantine : quarantines_.hear_witness()) {
        journal(quarantine);
        enforce(quarantine, now);
    }
}

void Processes::brief_witness() {
    for (auto& [pid, process] : roster_.all())
        quarantines_.brief_witness(process);
}

void Processes::reconsider(Time now) {
    programs_.expect_stored();
    for (auto& [pid, process] : roster_.all())
        roster_.look_soon(process, now);
}

Time Processes::step(Time now) {
    const Time arrivals_due = arrivals_.step(now);
    if (now < roster_.next_step())
        return std::min(arrivals_due, roster_.next_step());
    const Roster::Due due = roster_.step(now);
    for (const pid_t pid : due.forgotten)
        remove(pid, now);
    for (const pid_t pid : due.looks)
        examine(*roster_.find(pid), now);
    samples_.trim(now);
    programs_.drop_old(now);
    quarantines_.tidy(now);
    ended_.trim(now);
    return std::min(arrivals_due, roster_.next_step());
}

bool Processes::knows(const std::string& exe) const {
    return quarantines_.holds(exe) || programs_.knows(exe);
}

void Processes::examine(Process& process, Time now) {
    if (!Roster::begin_look(
            process, [&](const std::string& exe) { return arrivals_.is_probing(process.pid) || knows(exe); }))
        return;
    admit_or_refuse(process, now);
    roster_.end_look(process, now);
    observe(process);
}

void Processes::admit_or_refuse(Process& process, Time now) {
    const std::string earlier_reason = process.reason;
    try {
        const Admission::Look look = admission_.look(process, files_);
        if (look.is_halos_own)
            return;
        if (!look.withdrawn.empty())
            release(process, look.withdrawn, now);
        if (const std::string refusal = admission_.refusal(process); !refusal.empty()) {
            release(process, refusal, now);
            process.reason = refusal;
        } else {
            if (!process.is_admitted())
                process.reason.clear();
            programs_.join(process, now);
        }
    } catch (const Error& error) {
        if (executable_of(process.pid).empty())
            return;
        // Code from before that could not be checked any more.
        if (dynamic_cast<const CompanionMissing*>(&error) && !process.is_admitted())
            release(process, error.what(), now);
        process.reason = error.what();
    }
    if (!process.is_admitted() && !process.urgent)
        process.image.reset();
    if (process.grant && process.hot() && process.reason != earlier_reason && !process.reason.empty())
        log::info("{} (PID {}) is left alone: {}", process.facts.exe, process.pid, process.reason);
}

/// Has the stacks of a process sampled, if it is admitted, or if it is hot and a policy covers it.
void Processes::observe(Process& process) try {
    if (process.is_admitted()) {
        process.observed.reset();
        sampler_.watch(process.pid, true, true);
    } else if (process.grant && process.grant->settings.mode != Mode::Off && process.hot()) {
        if (process.observed)
            process.observed->refresh();
        else
            process.observed.emplace(process.pid, files_);
        sampler_.watch(process.pid, true);
    } else if (std::exchange(process.observed, std::nullopt)) {
        sampler_.watch(process.pid, false);
    }
} catch (const Error& error) {
    log::debug("process {}: {}", process.pid, error.what());
}

void Processes::release(Process& process, std::string_view cause, Time now) {
    if (process.holds_code())
        process.closed = now;
    const bool was_admitted = process.is_admitted();
    programs_.leave(process, cause, now);
    try {
        if (std::exchange(process.inherits_code, false))
            close_inherited_gates(process.pid, files_);
    } catch (const Error& error) {
        log::debug("process {}: {}", process.pid, error.what());
    }
    quarantines_.clear(process);
    if (was_admitted)
        sampler_.watch(process.pid, false);
}

void Processes::remove(pid_t pid, Time now) {
    const Process* process = roster_.find(pid);
    if (!process)
        return;
    if (std::optional<ProcessStatus> last = status_of(*process))
        ended_.add(std::move(*last), now);
    samples_.ended(*process);
    programs_.ended(pid, now);
    roster_.erase(pid);
}

std::optional<ProcessStatus> Processes::status_of(const Process& process) const {
    std::vector<ModuleState> modules;
    for (const auto& [program, instance] : programs_.members_of(process.pid))
        modules.push_back(program->state_in(*instance));
    return halo::status_of(process, modules);
}

void Processes::report(Status& status) const {
    for (const auto& [pid, process] : roster_.all())
        if (std::optional<ProcessStatus> each = status_of(process))
            status.processes.push_back(std::move(*each));
    std::ranges::sort(status.processes, std::greater(), &ProcessStatus::cpu_percent);
    status.ended = ended_.list();
    status.quarantined = quarantines_.list();
}

void Processes::set_policy(PolicyLookup policy, Time now) {
    admission_.set_policy(std::move(policy));
    arrivals_.reconsider();
    for (auto& [pid, process] : roster_.all()) {
        roster_.look_soon(process, now);
        if (process.holds_code() || process.observed)
            examine(process, now);
    }
}

void Processes::revert(const std::string& target, Time now) {
    const bool is_pid =
        !target.empty() && target.size() < 10 && target.find_first_not_of("0123456789") == std::string::npos;
    if (is_pid && !roster_.find(std::stoi(target)))
        throw Error("halod has not seen a process with PID {}; haloctl status lists those that it has",
                    target);
    const auto runs_it = [&](const auto& entry) { return entry.second.facts.exe == target; };
    if (!is_pid && !target.empty() && !knows(target) && std::ranges::none_of(roster_.all(), runs_it))
        throw Error("halod knows no program {}; haloctl status lists those that it does", target);
    if (is_pid)
        orders_.revert_process(std::stoi(target));
    else if (target.empty())
        orders_.revert_all();
    else
        orders_.revert_program(target);
    for (auto& [pid, process] : roster_.all()) {
        if (admission_.is_reverted(process) && process.holds_code()) {
            release(process, "haloctl revert asked for that", now);
            examine(process, now);
        }
    }
}

void Processes::resume() {
    for (auto& [pid, process] : roster_.all())
        if (admission_.is_reverted(process))
            process.next_look = {};
    orders_.resume();
    arrivals_.reconsider();
}

void Processes::forget(const std::string& exe, Time now) {
    hear_witness(now);
    if (store_.was_read() && !knows(exe))
        throw Error("nothing is stored about {}; give the path that haloctl status shows", exe);
    const auto is_of_it = [&](const Programs::Member& each) { return each.program->workload().exe() == exe; };
    for (auto& [pid, process] : roster_.all()) {
        if (process.facts.exe == exe || process.quarantined ||
            std::ranges::any_of(programs_.members_of(pid), is_of_it)) {
            release(process, "haloctl forget asked for that", now);
            roster_.look_soon(process, now);
        }
    }
    programs_.forget(exe);
    arrivals_.reconsider();
}

} // namespace halo
