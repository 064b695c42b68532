#pragma once

#include "model/knobs.hpp"

#include <span>

namespace halo {

struct Pass {
    std::string_view name;
    std::string_view pipeline; ///< in LLVM's notation, for a function
};

/// Indexes passes(). In a configuration, each place of the sequence is a knob.
using PassSequence = std::vector<unsigned>;

inline constexpr unsigned max_passes = 24;

std::span<const Pass> passes();
KnobSpace pass_knobs();
PassSequence sequence_of(const Configuration& configuration);
Configuration with_sequence(Configuration configuration, const PassSequence& sequence);

} // namespace halo
