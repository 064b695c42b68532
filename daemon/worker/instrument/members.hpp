#pragma once

#include "worker/instrument/counts.hpp"

/// Which functions a section holds. Sampling finds those that run long; counting finds those that are called
/// often, one level of calls in each round of instrumentation.
namespace halo::worker {

/// The root, the functions sampled below it, and their small callees. Throws if the root cannot be
/// recompiled.
std::vector<std::uint64_t> first_members(ProgramFile& program, const Job& job);

/// The members for another round; none if the calls that leave the section do not matter.
std::vector<std::uint64_t> grown_members(const SectionModule& section, const Counts& counts, const Job& job);

/// Sends the calls of members that did little work back to the original code.
void drop_cold_members(SectionModule& section, const Counts& counts);

} // namespace halo::worker
