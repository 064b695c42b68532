#include "engine/learner.hpp"

#include "base/digest.hpp"
#include "engine/program.hpp"
#include "learn/advisor.hpp"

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

Learner::Learner(const Program& program, SectionKey key, std::string name)
    : program_(program), key_(std::move(key)), name_(std::move(name)) {
    const TuneSettings& settings = program.settings();
    subject_ = digest(fmt::format("{} {} {} {} {} {}", program.catalog().file().content_digest(), key_.root,
                                  program.services().cpu, static_cast<int>(settings.float_mode),
                                  settings.specialize, fmt::join(settings.exclude, "\n")));
}

void Learner::start_counters(pid_t pid) {
    counters_.emplace(pid, EventCounters::hardware());
}

void Learner::stop_counters() {
    if (counters_)
        counted_ = std::exchange(counters_, std::nullopt)->features();
}

void Learner::prepare(SectionFacts& facts, Traits traits) const {
    facts.traits = within_limits(std::move(traits));
    facts.traits.features.insert(counted_.begin(), counted_.end());
    const bool profiled = facts.shape.functions != 0;
    if (profiled)
        facts.traits.features["constants"] = std::min(facts.shape.stable_values / 4.0, 1.0);

    Services& services = program_.services();
    const std::vector<Precedent> stored = services.store.precedents_like(facts.traits.dna, name_);
    facts.likely_gain = services.advisor().likely_gain(facts.traits, stored);
    if (profiled)
        facts.openings = services.advisor().openings(program_.settings().strategy, facts.traits,
                                                     knob_space(facts.shape, program_.settings()), stored,
                                                     std::random_device()());
}

void Learner::consult(Tuner* tuner) {
    Fleet* fleet = program_.services().fleet;
    if (!fleet || program_.settings().strategy != Strategy::Adaptive)
        return;
    const std::optional<Advice> advice = fleet->consult(subject_);
    if (tuner)
        tuner->advise(advice.value_or(Advice()));
}

void Learner::share(const SectionFacts& facts, const History& history) {
    std::vector<Finding> findings = findings_of(history);
    if (Fleet* fleet = program_.services().fleet) {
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
        program_.services().store.save(key_, program_.exe(), name_, {facts.traits, std::move(findings)});
    }
}

} // namespace halo
