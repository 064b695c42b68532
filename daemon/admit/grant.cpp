#include "admit/grant.hpp"

#include "policy/match.hpp"

namespace halo {

PolicyLookup lookup_in(std::vector<Policy> policies) {
    return [policies = std::move(policies)](const KernelFacts& facts) -> std::optional<Grant> {
        const auto [policy, doubt, spares_tuned] = decide(policies, facts);
        if (!policy)
            return std::nullopt;
        return Grant{policy->source, doubt.empty() || spares_tuned ? policy->tune : TuneSettings{Mode::Off},
                     doubt};
    };
}

} // namespace halo
