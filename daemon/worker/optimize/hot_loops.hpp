#pragma once

#include "worker/instrument/counts.hpp"

namespace halo::worker {

/// What the search needs to know of a section.
SectionShape describe_shape(const SectionModule& section, const Counts& counts);

/// Attaches the knobs of each hot loop to it, as loop hints.
void apply_loop_knobs(const SectionModule& section, const Counts& counts, const Configuration& configuration);

} // namespace halo::worker
