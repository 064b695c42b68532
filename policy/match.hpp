#pragma once

#include "base/kernel_facts.hpp"
#include "policy/policy.hpp"

namespace halo {

struct Decision {
    const Policy* policy = nullptr; ///< null if none matches
    /// Why the process is to be left alone all the same, with the remedy; empty if it is not.
    std::string doubt;
    /// The doubt arose at a reload, so a process that has new code goes on under `policy`.
    bool spares_tuned = false;
};

/// The search ends at the first of `policies` that matches, or of which there is no telling, since a later
/// one might grant what it withholds. Links and the aliases of units are looked for below `root`.
Decision decide(const std::vector<Policy>& policies, const KernelFacts& facts,
                const std::filesystem::path& root = "/");

} // namespace halo
