#pragma once

#include <cstdint>

namespace halo {

/// Where a section stands. It goes down this list, and back to the top when its profile no longer fits.
enum class Phase : std::uint8_t {
    Instrumenting, ///< the worker is to make a version that counts, or to find the profile complete
    Counting,      ///< that version is to run
    Searching,     ///< versions are compiled and tried
    Settled,       ///< the search has converged
    Declined,      ///< it cannot be recompiled; this is final
};

/// Whether a section has nothing left to do but to check its winner.
constexpr bool is_at_rest(Phase phase) {
    return phase == Phase::Settled || phase == Phase::Declined;
}

} // namespace halo
