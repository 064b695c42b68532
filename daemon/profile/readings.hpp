#pragma once

#include "attach/instance.hpp"
#include "model/job.hpp"

/// What a profile reads from a process. These throw if it is out of reach.
namespace halo {

/// Notes how the process has bound the module's GOT: the words that point into the module, and the null ones.
void read_slots(const Instance& instance, SlotValues& slots, std::vector<std::uint64_t>& empty_slots);

/// What an instrumented image with these `members` has counted so far.
LiveProfile read_counts(Instance& instance, const Placement& placement, const Image& image,
                        std::vector<std::uint64_t> members);

} // namespace halo
