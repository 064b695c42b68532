#pragma once

#include "base/kernel_facts.hpp"
#include "policy/policy.hpp"

#include <functional>
#include <optional>

namespace halo {

/// The policy that covers a process.
struct Grant {
    std::string source; ///< the file that matched
    TuneSettings settings;
    /// Why another policy might be meant for the process, if one might. It then gets no code unless it has
    /// some.
    std::string doubt;
};

/// Nothing if no policy matches.
using PolicyLookup = std::function<std::optional<Grant>(const KernelFacts&)>;

PolicyLookup lookup_in(std::vector<Policy> policies);

} // namespace halo
