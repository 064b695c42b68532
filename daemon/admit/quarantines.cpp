#include "admit/quarantines.hpp"

#include "base/log.hpp"
#include "base/text.hpp"
#include "elf/catalog.hpp"

#include <sys/wait.h>

#include <algorithm>
#include <csignal>
#include <cstring>
#include <ranges>

namespace halo {
namespace {

constexpr Seconds tidying_interval = 5s;

bool is_fault(int signal) {
    return std::set{SIGILL, SIGTRAP, SIGABRT, SIGBUS, SIGFPE, SIGSEGV, SIGSYS}.contains(signal);
}

/// Null if the process has had no new code.
const GivenCode::Code* likeliest_culprit(const Process& process) {
    const GivenCode::Code* likeliest = nullptr;
    for (const auto& given : process.given_code)
        if (const GivenCode::Code* code = given->newest(); code && !(likeliest && likeliest->on_trial))
            likeliest = code;
    return likeliest;
}

/// The code that a process most likely died of; null if its end is no fault of new code.
const GivenCode::Code* culprit(const Process& process, const Exit& exit) {
    // A handler may report the fault and then exit. A later arena may lie where an earlier one was.
    for (const auto& given : std::views::reverse(process.given_code))
        if (const GivenCode::Code* code = exit.fault && exit.status ? given->at(exit.fault_address) : nullptr)
            return code;
    return WIFSIGNALED(exit.status) && is_fault(WTERMSIG(exit.status)) ? likeliest_culprit(process) : nullptr;
}

std::set<std::string> digests_in(const Process& process) {
    std::set<std::string> digests;
    for (const auto& given : process.given_code)
        digests.insert(given->digest);
    if (process.image)
        for (const Module& module : process.image->modules())
            if (Catalog::built_with_halo(*module.file))
                digests.insert(module.file->content_digest());
    return digests;
}

const Quarantine* find(const Store& store, const std::string& exe, const std::set<std::string>& digests) {
    for (const StoredQuarantine& each : store.quarantines())
        if (each.quarantine.exe == exe ||
            std::ranges::any_of(digests, [&](const auto& digest) { return each.digests.contains(digest); }))
            return &each.quarantine;
    return nullptr;
}

} // namespace

std::string cause_of(const Quarantine& quarantine) {
    return fmt::format("a process died of {} with new code for {} (section {}, configuration: {})",
                       quarantine.signal, quarantine.root, quarantine.section, quarantine.configuration);
}

std::optional<Quarantines::Begun> Quarantines::judge(const Process& process, const Exit& exit) {
    const GivenCode::Code* code = process.holds_code() ? culprit(process, exit) : nullptr;
    if (!code || covering(process))
        return std::nullopt;
    const int signal = exit.fault && !is_fault(WTERMSIG(exit.status)) ? exit.fault : WTERMSIG(exit.status);
    return begin(Dossier::of(process, *code), process.pid, signal, std::time(nullptr));
}

Quarantines::Begun Quarantines::begin(Dossier dossier, pid_t pid, int signal, std::time_t time) {
    Quarantine& quarantine = dossier.charge.quarantine;
    quarantine.signal = fmt::format("SIG{}", sigabbrev_np(signal));
    quarantine.time = time;
    store_.save(dossier.charge);
    // Otherwise the code could come back after `haloctl forget`, through another program that has the
    // library.
    for (const std::string& program : dossier.programs)
        store_.drop(program);
    return {std::move(quarantine), pid, std::move(dossier.programs)};
}

std::vector<Quarantines::Begun> Quarantines::hear_witness() {
    std::vector<Begun> begun;
    for (const Witness::Crash& crash : witness_ ? witness_->crashes() : std::vector<Witness::Crash>()) {
        if (const std::optional<Dossier> dossier = Dossier::decode(crash.dossier);
            dossier && !find(store_, dossier->charge.quarantine.exe, dossier->charge.digests))
            begun.push_back(begin(*dossier, crash.pid, crash.signal, crash.time));
        if (store_.has_kept_quarantines())
            witness_->dismiss(crash);
    }
    return begun;
}

void Quarantines::brief_witness(Process& process) try {
    if (process.briefed && !process.holds_code())
        clear(process);
    // What a process has only inherited, the witness knows already.
    if (!witness_ || !process.is_admitted())
        return;
    unsigned revision = 0;
    for (const auto& given : process.given_code)
        revision += given->revision();
    if (std::exchange(process.briefed, revision) == revision)
        return;
    const GivenCode::Code* code = likeliest_culprit(process);
    if (!code)
        return witness_->unwatch(process.pid);
    std::vector<AddressRange> ranges(process.given_code.size());
    std::ranges::transform(process.given_code, ranges.begin(), &GivenCode::span);
    witness_->watch(process.pid, ranges, Dossier::of(process, *code).encode());
} catch (const Error& error) {
    log::warning("a crash of PID {} would go unseen while halod is down: {}", process.pid, error.what());
}

void Quarantines::clear(Process& process) {
    process.briefed.reset();
    if (witness_)
        witness_->unwatch(process.pid);
}

void Quarantines::tidy(Time now) {
    if (!witness_ || now < next_tidying_)
        return;
    next_tidying_ = now + tidying_interval;
    witness_->tidy();
}

const Quarantine* Quarantines::covering(const Process& process) const {
    std::set<std::string> digests;
    try {
        digests = store_.quarantines().empty() ? digests : digests_in(process);
    } catch (const Error&) { // NOLINT(bugprone-empty-catch): a file that has no digest gets no code either
    }
    return find(store_, process.facts.exe, digests);
}

std::string Quarantines::reason(const Process& process) const {
    const Quarantine* quarantine = covering(process);
    if (!quarantine)
        return "";
    if (quarantine->uid != process.facts.uid)
        return "it is quarantined after a crash of another user's process; root can lift that with haloctl "
               "forget";
    return fmt::format("it is quarantined: {}; run haloctl forget {}", cause_of(*quarantine),
                       shell_word(quarantine->exe));
}

std::vector<Quarantine> Quarantines::list() const {
    std::vector<Quarantine> list(store_.quarantines().size());
    std::ranges::transform(store_.quarantines(), list.begin(), &StoredQuarantine::quarantine);
    return list;
}

bool Quarantines::holds(const std::string& exe) const {
    return std::ranges::any_of(store_.quarantines(),
                               [&](const StoredQuarantine& each) { return each.quarantine.exe == exe; });
}

} // namespace halo
