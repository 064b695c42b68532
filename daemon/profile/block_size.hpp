#pragma once

#include <span>

namespace halo {

inline constexpr unsigned most_timed_calls = 2048;

/// How many calls a block of a trial should have, given the seconds that consecutive calls of one thread
/// took (the first most_timed_calls count). A block lasts from 4 to 150 ms, or one call if that is longer.
/// Where the workload repeats, it holds whole cycles, so that both blocks of a pair do the same work.
unsigned block_size(std::span<const double> call_seconds);

} // namespace halo
