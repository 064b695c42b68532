#include "admit/admission.hpp"

#include "admit/arena_names.hpp"
#include "admit/private_runs.hpp"
#include "admit/rollout.hpp"
#include "base/cpu_model.hpp"
#include "base/digest.hpp"
#include "elf/catalog.hpp"
#include "model/configuration_text.hpp"
#include "sample/frequency.hpp"

#include <fmt/format.h>
#include <unistd.h>

namespace halo {
namespace {

bool has_ir(const Process& process) {
    return std::ranges::any_of(process.image->modules(),
                               [](const Module& each) { return Catalog::built_with_halo(*each.file); });
}

} // namespace

std::string terms_of(const KernelFacts& facts, const TuneSettings& settings) {
    std::vector<std::string> first(settings.first.size());
    std::ranges::transform(settings.first, first.begin(), describe);
    return fmt::format(
        "{} {} {} {} {} {} {};{}{}{}{}", facts.uid,
        static_cast<int>(settings.mode == Mode::Approved ? Mode::Tune : settings.mode),
        static_cast<int>(settings.float_mode), static_cast<int>(settings.strategy), settings.specialize,
        settings.experimental, fmt::join(first, "\n"), fmt::join(settings.exclude, "\n"),
        settings.scope == Scope::Auto ? "" : fmt::format(";{}", static_cast<int>(settings.scope)),
        settings.threads == 1 ? "" : fmt::format(";{} threads", settings.threads),
        facts.container ? " in " + digest(facts.realm()) : "");
}

std::shared_ptr<Allowances> allowances_for(const TuneSettings& settings) {
    return std::make_shared<Allowances>(Allowance(slowdown_for_trials(settings.max_slowdown)),
                                        Allowance(settings.max_delayed));
}

std::string program_key(const ElfFile& file, const std::string& terms) {
    return digest(fmt::format("{} {} {}", file.content_digest(), cpu_digest(), terms));
}

Admission::Look Admission::look(Process& process, ElfCache& files) {
    if (process.image)
        process.image->refresh();
    else
        process.image.emplace(process.pid, files);
    // /proc says little of a leader that has left before the other threads.
    KernelFacts facts = kernel_facts(process.image->address_space().thread());
    if (process.pid == getpid() || facts.parent == getpid()) {
        process.facts.exe.clear();
        process.image.reset();
        return {.is_halos_own = true};
    }
    process.facts.exe = facts.exe;
    const auto place = [](const KernelFacts& each) { return std::tie(each.parent, each.cgroup); };
    facts.container = process.identified && place(facts) == place(process.facts)
                          ? process.facts.container
                          : containers_.of(process.pid, facts);

    const std::optional<Grant> grant = policy_(facts);
    const bool changed = grant.has_value() != process.grant.has_value() ||
                         (grant && grant->settings != process.grant->settings);
    // At the first look, what an earlier halod left in is compared with the stored winners instead.
    const bool code_may_stay = process.is_admitted()
                                   ? grant && process.terms == terms_of(facts, grant->settings)
                                   : !changed || !process.identified;
    if (grant && (changed || !process.allowances))
        process.allowances = allowances_for(grant->settings);
    process.is_server =
        grant && grant->settings.max_delayed < 1 && holds_socket(process.image->address_space().thread());
    process.facts = facts;
    process.identified = true;
    process.grant = grant;
    process.quarantined = grant && quarantines_.covering(process);
    return {.withdrawn = code_may_stay ? ""
                         : grant       ? "its policy, its user or its container has changed"
                                       : "no policy matches it any more"};
}

std::string Admission::refusal(Process& process) const {
    process.is_held_out = false;
    if (!has_ir(process))
        return "it was not built with -fhalo; rebuild it with halo-cc and no sanitizer, and keep its .halo "
               "sections";
    if (!process.grant)
        return "no policy matches it; add one in /etc/halo/policy.d";
    if (!process.in_another_run.has_value())
        process.in_another_run = belongs_to_another_run(process.pid, ancestor_);
    if (!process.grant->doubt.empty() &&
        (!process.holds_code() || process.grant->settings.mode == Mode::Off ||
         process.grant->settings.mode == Mode::Observe))
        return process.grant->doubt;
    if (process.grant->settings.mode == Mode::Off)
        return "its policy has mode = \"off\"";
    if (process.grant->settings.mode == Mode::Observe)
        return "its policy has mode = \"observe\"";
    std::string held_out = why_held_out(process.pid, process.grant->settings);
    process.is_held_out = !held_out.empty();
    if (process.is_held_out)
        return held_out;
    if (*process.in_another_run)
        return "it was started by haloctl run, whose daemon alone may tune it; restart it outside that";
    if (!ancestor_ && maps_arena(process.image->address_space(), private_arena))
        return "haloctl run has tuned it; restart it outside that";
    if (process.quarantined)
        return quarantines_.reason(process);
    if (!store_.was_read())
        return "the store cannot be read, and may hold a quarantine for it; haloctl status says why";
    return is_reverted(process) ? "it was reverted; run haloctl resume" : "";
}

bool Admission::is_reverted(const Process& process) const {
    return orders_.is_reverted(process.pid, process.facts.exe);
}

} // namespace halo
