#pragma once

#include "model/knobs.hpp"

#include <span>
#include <string_view>

namespace halo {

/// What a section and its policy must have for a knob to be in the space.
enum class Needs : std::uint8_t {
    Nothing,
    Calls,
    Loops,
    Nests,
    StableValues,
    FloatReduction,
    Contraction,   ///< float = "contract" or "relaxed"
    Reassociation, ///< float = "relaxed"
    Threads,       ///< loops, and more than one in `threads`
    Experimental,
};

struct KnobDefinition {
    Knob knob;
    Needs needs = Needs::Nothing;
    /// LLVM's command-line options for a value other than the default, with {0} for the value. Empty if the
    /// worker applies the knob itself.
    std::string_view options;
};

std::span<const KnobDefinition> general_knobs();
/// Each hot loop has these, under the names that loop_knob() gives.
std::span<const KnobDefinition> loop_knobs();
std::string loop_knob(unsigned loop, std::string_view name);

inline constexpr unsigned max_hot_loops = 3;

/// The value of a general knob: the configuration's, or else the default.
int knob_value(const Configuration& configuration, const std::string& name);

} // namespace halo
