#include "model/history.hpp"

#include <algorithm>
#include <set>

namespace halo {

std::optional<double> speedup_of(const Attempt& attempt, const Generation& generation) {
    const auto version = generation.versions.find(attempt.hash);
    if (version == generation.versions.end())
        return 0;
    return version->second.races > 0 ? std::optional(version->second.speedup) : std::nullopt;
}

std::optional<double> speedup_of(const Configuration& configuration, const Generation& generation) {
    const auto attempt = std::ranges::find(generation.attempts, configuration, &Attempt::configuration);
    return attempt == generation.attempts.end() ? std::nullopt : speedup_of(*attempt, generation);
}

std::vector<Finding> findings_of(const History& history) {
    std::vector<Finding> findings;
    std::set<std::string> hashes;
    for (const Attempt& attempt : history.generation.attempts)
        if (const auto speedup = speedup_of(attempt, history.generation);
            speedup > 0 && hashes.insert(attempt.hash).second)
            findings.push_back({attempt.configuration, *speedup});
    std::ranges::sort(findings, std::greater(), [&](const Finding& each) {
        return std::pair(!history.champion.empty() && each.configuration == history.champion_configuration,
                         each.speedup);
    });
    return findings;
}

} // namespace halo
