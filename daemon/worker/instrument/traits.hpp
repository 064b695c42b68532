#pragma once

#include "model/precedent.hpp"
#include "worker/instrument/counts.hpp"

namespace halo::worker {

Traits measured_traits(const SectionModule& section, const Counts& counts);
/// For a section that has no profile yet, by LLVM's static estimate of how often each block runs.
Traits estimated_traits(const SectionModule& section);

} // namespace halo::worker
