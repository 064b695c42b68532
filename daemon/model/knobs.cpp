#include "model/knobs.hpp"

#include <algorithm>

namespace halo {

Configuration canonical(const Configuration& configuration, const KnobSpace& space) {
    Configuration result;
    // A parent precedes its children in the space.
    for (const Knob& knob : space) {
        const auto set = configuration.find(knob.name);
        if (set != configuration.end() && (knob.parent.empty() || result.contains(knob.parent)) &&
            std::find(knob.values.begin() + 1, knob.values.end(), set->second) != knob.values.end())
            result.insert(*set);
    }
    return result;
}

} // namespace halo
