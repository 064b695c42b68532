#pragma once

#include "base/kernel_facts.hpp"
#include "policy/policy.hpp"

namespace halo {

/// The first of `policies` that matches, or null.
const Policy* find_policy(const std::vector<Policy>& policies, const KernelFacts& facts);

} // namespace halo
