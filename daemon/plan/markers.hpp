#pragma once

#include "profile/pooled_profile.hpp"

namespace halo {

/// Picks the functions whose calls are to measure the program's work. They are called often enough to count
/// in one turn, and seldom enough for the counting to cost nothing. `candidates` have gates and are in order
/// of address, and `work` is that of the whole hot set.
std::vector<std::uint64_t> choose_markers(std::span<const FunctionProfile* const> candidates, double work);

} // namespace halo
