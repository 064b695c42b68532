#include "search/learner.hpp"

#include "base/cpu_model.hpp"
#include "base/descriptor.hpp"
#include "base/digest.hpp"
#include "base/paths.hpp"

#include <fmt/format.h>

namespace halo {
namespace {

constexpr std::size_t kept_findings = 4;
constexpr std::size_t max_feature_name = 32;

/// The worker is untrusted, and other users' sections are compared with these.
Traits within_limits(Traits traits) {
    std::erase_if(traits.dna, [](char gene) { return gene < 'A' || gene > 'Z'; });
    traits.dna.resize(std::min(traits.dna.size(), Traits::max_dna));
    std::erase_if(traits.features, [&, kept = 0U](const auto& feature) mutable {
        return feature.first.size() > max_feature_name || !(feature.second >= 0 && feature.second <= 1) ||
               ++kept > Traits::max_features;
    });
    return traits;
}

} // namespace

Advisor& Knowledge::advisor() {
    return advisor_ ? *advisor_ : advisor_.emplace(Prior::parse(read_file(installed_part("prior.json"))));
}

std::string subject_of(const std::string& content, std::uint64_t root, const TuneSettings& settings) {
    return digest(fmt::format("{} {} {} {} {} {}{}", content, root, cpu_digest(),
                              static_cast<int>(settings.float_mode), settings.specialize,
                              fmt::join(settings.exclude, "\n"),
                              settings.threads == 1 ? "" : fmt::format(";{} threads", settings.threads)));
}

Learner::Learner(Knowledge& knowledge, Names names, TuneSettings settings)
    : knowledge_(knowledge), names_(std::move(names)), settings_(std::move(settings)),
      subject_(subject_of(names_.content, names_.key.root, settings_)) {}

void Learner::prepare(SectionFacts& facts, Traits traits,
                      const std::map<std::string, double>& counted) const {
    facts.traits = within_limits(std::move(traits));
    facts.traits.features.insert(counted.begin(), counted.end());
    const bool profiled = facts.shape.functions != 0;
    if (profiled)
        facts.traits.features["constants"] = std::min(facts.shape.stable_values / 4.0, 1.0);

    const std::vector<Precedent> stored =
        knowledge_.precedents().precedents_like(facts.traits.dna, names_.title);
    facts.likely_gain = knowledge_.advisor().likely_gain(facts.traits, stored);
    if (profiled)
        facts.openings =
            SearchStrategy::of(settings_.strategy)
                .openings(knowledge_.advisor(),
                          {facts.traits, knob_space(facts.shape, settings_), stored, std::random_device()()});
}

std::optional<Advice> Learner::consult() {
    if (!knowledge_.fleet() || !SearchStrategy::of(settings_.strategy).adapts())
        return std::nullopt;
    return knowledge_.fleet()->consult(subject_).value_or(Advice());
}

void Learner::share(const SectionFacts& facts, const History& history) {
    std::vector<Finding> findings = findings_of(history);
    if (Fleet* fleet = knowledge_.fleet()) {
        for (const Finding& finding : findings) {
            if (double& told = reported_[finding.configuration];
                std::abs(told / finding.speedup - 1) > 0.01) {
                told = finding.speedup;
                fleet->report(subject_, finding);
            }
        }
    }
    if (!findings.empty() && !facts.traits.dna.empty()) {
        findings.resize(std::min(findings.size(), kept_findings));
        knowledge_.precedents().save(names_.key, names_.exe, names_.title,
                                     {facts.traits, std::move(findings)});
    }
}

} // namespace halo
