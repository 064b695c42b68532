#include "model/knob_table.hpp"
#include "model/pass_sequence.hpp"

#include <algorithm>

namespace halo {
namespace {

constexpr double significant = 0.2; // of a section's executed instructions

bool is_met(Needs needs, const SectionShape& shape, const TuneSettings& settings) {
    switch (needs) {
    case Needs::Nothing:
        return true;
    case Needs::Calls:
        return shape.functions > 1 || shape.loop_share < significant;
    case Needs::Loops:
        return shape.loop_share >= significant;
    case Needs::Nests:
        return shape.nest_share >= significant;
    case Needs::StableValues:
        return shape.stable_values > 0;
    case Needs::FloatReduction:
        return shape.float_reduction;
    case Needs::Contraction:
        return shape.float_math && settings.float_mode >= FloatMode::Contract;
    case Needs::Reassociation:
        return shape.float_math && settings.float_mode == FloatMode::Relaxed;
    case Needs::Threads:
        return shape.loop_share >= significant && settings.threads > 1;
    case Needs::Experimental:
        return settings.experimental;
    }
    return false;
}

} // namespace

KnobSpace knob_space(const SectionShape& shape, const TuneSettings& settings) {
    KnobSpace space;
    const auto has_parent = [&](const Knob& knob) {
        return knob.parent.empty() || std::ranges::count(space, knob.parent, &Knob::name) != 0;
    };
    for (const KnobDefinition& definition : general_knobs())
        if (is_met(definition.needs, shape, settings) && has_parent(definition.knob))
            space.push_back(definition.knob);
    for (unsigned loop = 0; loop < std::min(shape.hot_loops, max_hot_loops); ++loop)
        for (const KnobDefinition& definition : loop_knobs())
            if (is_met(definition.needs, shape, settings))
                space.push_back({loop_knob(loop, definition.knob.name), definition.knob.values, ""});
    if (settings.strategy == Strategy::Genetic ||
        std::ranges::any_of(settings.first, [](const auto& each) { return !sequence_of(each).empty(); }))
        std::ranges::copy(pass_knobs(), std::back_inserter(space));
    return space;
}

} // namespace halo
