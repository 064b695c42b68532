#pragma once

#include "engine/engine.hpp"

namespace halo {

/// An engine for testing Halo. Whatever their speed or heat, it swaps all functions that the descendants of
/// `options.ancestor` call through random configurations, and reports when it shuts down. Calls wait for
/// their code and swaps are due by counts of calls, so a seed repeats the run of a deterministic program.
std::unique_ptr<Engine> start_stress(EngineOptions options, std::uint64_t seed);

} // namespace halo
