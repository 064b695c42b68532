#pragma once

#include "catalog.h"
#include "options.h"
#include "results.h"

namespace halo::bench {

/// Builds, warms and times one program; with no laps asked for, only builds it. The first peer is the
/// reference. A peer that fails at any stage leaves the race, and its result says why.
ProgramResult race(const Program& program, const std::vector<Peer>& peers, const Options& options);

} // namespace halo::bench
