#pragma once

#include "attach/instance.hpp"
#include "model/job.hpp"

/// What a profile reads from a process. These throw if it is out of reach.
namespace halo {

/// Notes how the process has bound the GOT of the module, and of the libraries that this leads into. Those
/// that are listed already keep their numbers.
void read_slots(Instance& instance, SectionFacts& facts);

/// What an instrumented image with these `members` has counted so far.
LiveProfile read_counts(Instance& instance, const Placement& placement, const Image& image,
                        std::vector<std::uint64_t> members);

} // namespace halo
