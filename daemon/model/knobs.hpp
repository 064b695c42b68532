#pragma once

#include "model/settings.hpp"

#include <string>
#include <vector>

namespace halo {

struct Knob {
    std::string name;
    std::vector<int> values; ///< the default, then the others in rising order
    std::string parent;      ///< if named, this knob has no effect while that one is at its default
};

using KnobSpace = std::vector<Knob>;

/// What a section looks like to the search. The worker derives it from the IR and the live profile.
struct SectionShape {
    unsigned functions = 0;
    unsigned instructions = 0;
    unsigned hot_loops = 0;     ///< innermost loops that get knobs of their own
    unsigned stable_values = 0; ///< run-time constants worth compiling for
    double loop_share = 0;      ///< of executed instructions, those in counted loops without calls
    double nest_share = 0;      ///< those in such loops that another loop encloses
    bool float_math = false;
    bool float_reduction = false; ///< a hot loop sums floating-point values
};

/// The knobs that can matter to a section, among those that its policy allows.
KnobSpace knob_space(const SectionShape& shape, const TuneSettings& settings);

/// `configuration` without the knobs that are at their default, have no effect, or lie outside `space`.
Configuration canonical(const Configuration& configuration, const KnobSpace& space);

} // namespace halo
