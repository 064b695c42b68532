#pragma once

#include "compile/counts.hpp"

namespace halo::compile {

/// What the search needs to know of a section.
SectionShape describe_shape(const Section& section, const Counts& counts);

/// Attaches the knobs of each hot loop to it, as loop hints.
void apply_loop_knobs(const Section& section, const Counts& counts, const Configuration& configuration);

} // namespace halo::compile
