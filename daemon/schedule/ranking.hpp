#pragma once

#include "base/clock.hpp"
#include "model/knobs.hpp"

namespace halo {

/// What a section's first new code is likely to bring, before any has been measured.
struct Outlook {
    double gain = 0; ///< the share of its time that is saved
    Seconds cost{};  ///< in CPU time
};

/// Before it has a profile, by how many functions were sampled in it.
Outlook first_profile(std::size_t functions);
Outlook first_compile(const SectionShape& shape);

/// A section's case for the next compile.
struct Claim {
    double cores = 0;         ///< that the section uses, over all its processes
    double expected_gain = 0; ///< the share of that which more search is likely to save
    Seconds cost{};           ///< CPU time of one compile
    Seconds age{};            ///< of its oldest process
    double priority = 1;
    Seconds waited{}; ///< since its last compile
};

/// Expected CPU time saved for CPU time spent, raised by waiting so that no section starves.
double rank(const Claim& claim);

} // namespace halo
