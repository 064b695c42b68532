#include "engine/quarantines.hpp"

#include "base/text.hpp"
#include "engine/journal.hpp"
#include "engine/program.hpp"

#include <sys/wait.h>

#include <algorithm>
#include <csignal>
#include <cstring>

namespace halo {
namespace {

constexpr Seconds check_interval = 5s;

bool is_fault(int signal) {
    return std::set{SIGILL, SIGTRAP, SIGABRT, SIGBUS, SIGFPE, SIGSEGV, SIGSYS}.contains(signal);
}

/// The code that a process most likely died of; null if its end is no fault of new code.
const Exposure::Code* culprit(const Process& process, const Exit& exit) {
    // A handler may report the fault and then exit.
    for (const auto& exposure : process.exposures)
        if (const Exposure::Code* code =
                exit.fault && exit.status ? exposure->at(exit.fault_address) : nullptr)
            return code;
    if (!WIFSIGNALED(exit.status) || !is_fault(WTERMSIG(exit.status)))
        return nullptr;
    const Exposure::Code* likeliest = nullptr;
    for (const auto& exposure : process.exposures)
        if (const Exposure::Code* code = exposure->newest(); code && !(likeliest && likeliest->on_trial))
            likeliest = code;
    return likeliest;
}

std::set<std::string> digests_in(const Process& process) {
    std::set<std::string> digests;
    for (const auto& exposure : process.exposures)
        digests.insert(exposure->digest);
    if (process.image)
        for (const Module& module : process.image->modules())
            if (Catalog::built_with_halo(*module.file))
                digests.insert(module.file->content_digest());
    return digests;
}

std::string cause_of(const Quarantine& quarantine) {
    return fmt::format("a process died of {} with new code for {} (section {}, configuration: {})",
                       quarantine.signal, quarantine.root, quarantine.section, quarantine.configuration);
}

} // namespace

bool Quarantines::judge(const Process& process, const Exit& exit) {
    const Exposure::Code* code = process.holds_code() ? culprit(process, exit) : nullptr;
    if (!code || covering(process))
        return false;
    const int signal = exit.fault && !is_fault(WTERMSIG(exit.status)) ? exit.fault : WTERMSIG(exit.status);
    StoredQuarantine& stored =
        all_.emplace_back(Quarantine{.uid = process.facts.uid,
                                     .exe = process.facts.exe,
                                     .section = code->section,
                                     .root = code->root,
                                     .configuration = code->configuration,
                                     .signal = fmt::format("SIG{}", sigabbrev_np(signal)),
                                     .time = std::time(nullptr)});
    for (const auto& exposure : process.exposures)
        if (exposure->newest())
            stored.digests.insert(exposure->digest);
    store_.save(stored);
    // Otherwise the code could come back after `haloctl forget`, through another program that has the
    // library.
    for (const auto& exposure : process.exposures)
        store_.drop(exposure->program);

    const Quarantine& quarantine = stored.quarantine;
    journal(Event::Quarantined,
            {.id = quarantine.section,
             .exe = quarantine.exe,
             .root = quarantine.root,
             .configuration = quarantine.configuration},
            process.pid,
            fmt::format("{} is quarantined: {}; it keeps its original code until `haloctl forget {}`",
                        quarantine.exe, cause_of(quarantine), shell_word(quarantine.exe)));
    return true;
}

const Quarantine* Quarantines::covering(const Process& process) const {
    std::set<std::string> digests;
    try {
        digests = all_.empty() ? digests : digests_in(process);
    } catch (const Error&) { // NOLINT(bugprone-empty-catch): a file that has no digest gets no code either
    }
    const auto found = std::ranges::find_if(all_, [&](const StoredQuarantine& each) {
        return each.quarantine.exe == process.facts.exe ||
               std::ranges::any_of(digests,
                                   [&](const auto& digest) { return each.digests.contains(digest); });
    });
    return found == all_.end() ? nullptr : &found->quarantine;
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
    std::vector<Quarantine> list(all_.size());
    std::ranges::transform(all_, list.begin(), &StoredQuarantine::quarantine);
    return list;
}

bool Quarantines::holds(const std::string& exe) const {
    return std::ranges::any_of(all_,
                               [&](const StoredQuarantine& each) { return each.quarantine.exe == exe; });
}

void Quarantines::lift(const std::string& exe) {
    std::erase_if(all_, [&](const StoredQuarantine& each) { return each.quarantine.exe == exe; });
}

void Quarantines::keep_durable(Time now) {
    if (all_.empty() || now < next_check_)
        return;
    next_check_ = now + check_interval;
    const std::vector<StoredQuarantine> kept = store_.quarantines();
    for (const StoredQuarantine& each : all_)
        if (std::ranges::find(kept, each) == kept.end())
            store_.save(each);
}

} // namespace halo
