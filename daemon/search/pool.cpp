#include "search/pool.hpp"

#include "model/configuration_text.hpp"

#include <algorithm>

namespace halo {
namespace {

constexpr double highest_speedup = 1000;
/// Two honest measurements of one configuration differ by less than this.
constexpr double tolerance = 1.25;
constexpr unsigned max_false_hints = 2;

bool agree(double one, double other) {
    return one <= tolerance * other && other <= tolerance * one;
}

} // namespace

Pool::Pool(const Advice& advice, const KnobSpace& space)
    : hosts_(std::clamp(advice.hosts, 1U, Advice::most_hosts)), place_(advice.place % hosts_) {
    std::set<Configuration> seen;
    for (const Finding& finding : advice.findings)
        if (finding.speedup > 1 / highest_speedup && finding.speedup < highest_speedup &&
            canonical(finding.configuration, space) == finding.configuration &&
            seen.insert(finding.configuration).second)
            findings_.push_back(finding);
    std::ranges::sort(findings_, std::greater(), &Finding::speedup);
    findings_.resize(std::min<std::size_t>(findings_.size(), Advice::most_findings));
}

Pool::Comparison Pool::compare(const Generation& own) const {
    Comparison comparison;
    for (const auto& [hash, version] : own.versions)
        comparison.reached = std::max(comparison.reached, version.speedup);
    for (const Finding& finding : findings_) {
        const std::optional<double> measured = speedup_of(finding.configuration, own);
        if (!measured) {
            comparison.unseen.push_back(&finding);
        } else if (tolerance * std::max(*measured, finding.speedup) < comparison.reached) {
            continue; // a loser is measured roughly, and it is easy to be right about one
        } else if (agree(*measured, finding.speedup)) {
            ++comparison.agreements;
            comparison.confirmed = std::max(comparison.confirmed, finding.speedup);
        } else {
            ++comparison.contradictions;
        }
    }
    return comparison;
}

std::vector<Configuration> Pool::share_of(const std::vector<Configuration>& openings, const Generation& own,
                                          bool last_call) const {
    if (!compare(own).credible())
        return openings;
    std::vector<Configuration> share;
    for (std::size_t index = 0; index < openings.size(); ++index) {
        const bool delivered = std::ranges::count(findings_, openings[index], &Finding::configuration) != 0;
        if (index == 0 || (!delivered && (last_call || index % hosts_ == place_)))
            share.push_back(openings[index]);
    }
    return share;
}

std::optional<Configuration> Pool::hint(const Generation& own, double lead) const {
    const Comparison comparison = compare(own);
    if (comparison.unseen.empty() || comparison.contradictions >= max_false_hints + comparison.agreements ||
        comparison.unseen.front()->speedup < lead * std::max(comparison.reached, comparison.confirmed))
        return std::nullopt;
    return comparison.unseen.front()->configuration;
}

Generation Pool::merged_with(Generation own) const {
    const Comparison comparison = compare(own);
    if (!comparison.credible())
        return own;
    for (const Finding* finding : comparison.unseen) {
        const std::string name = "elsewhere: " + describe(finding->configuration);
        own.attempts.push_back({finding->configuration, name, ""});
        own.versions[name] = {.speedup = finding->speedup, .races = 1};
    }
    return own;
}

unsigned Pool::spared(const Generation& own) const {
    const Comparison comparison = compare(own);
    if (comparison.unseen.empty() || !comparison.credible() ||
        !agree(comparison.reached, std::max(comparison.confirmed, comparison.unseen.front()->speedup)))
        return 0;
    return comparison.unseen.size();
}

} // namespace halo
