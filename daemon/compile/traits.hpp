#pragma once

#include "compile/counts.hpp"
#include "model/precedent.hpp"

namespace halo::compile {

Traits measured_traits(const Section& section, const Counts& counts);
/// For a section that has no profile yet, by LLVM's static estimate of how often each block runs.
Traits estimated_traits(const Section& section);

} // namespace halo::compile
