#include "model/knob_table.hpp"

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
    case Needs::Experimental:
        return settings.experimental;
    }
    return false;
}

} // namespace

KnobSpace knob_space(const SectionShape& shape, const TuneSettings& settings) {
    KnobSpace space;
    for (const KnobDefinition& definition : general_knobs())
        if (is_met(definition.needs, shape, settings))
            space.push_back(definition.knob);
    for (unsigned loop = 0; loop < std::min(shape.hot_loops, max_hot_loops); ++loop)
        for (const KnobDefinition& definition : loop_knobs())
            if (is_met(definition.needs, shape, settings))
                space.push_back({loop_knob(loop, definition.knob.name), definition.knob.values, ""});
    return space;
}

std::vector<Configuration> openings(const SectionShape& shape, const TuneSettings& settings) {
    // Knobs that a section's space lacks drop out, which leaves a short list for code without hot loops.
    std::vector<Configuration> candidates{{{"hoist", 1}, {"lockstep", 4}},
                                          {{"hoist", 1}, {"lockstep", 2}, {"jam", 4}},
                                          {},
                                          {{"native", 0}},
                                          {{"hoist", 1}, {"lockstep", 8}},
                                          {{"hoist", 1}, {"lockstep", 4}, {"jam", 2}},
                                          {{"hoist", 1}, {"jam", 4}, {"jam.skip", 1}},
                                          {{"hoist", 1}, {"lockstep", 4}, {"constants", 1}},
                                          {{"hoist", 1}, {"polly", 1}, {"constants", 1}},
                                          {{"hoist", 1}, {"polly", 1}, {"polly.stripmine", 8}},
                                          {{"hoist", 1}, {"ordered_reductions", 1}},
                                          {{"native", 2}, {"layout", 1}},
                                          {{"native", 0}, {"inline", 1000}, {"layout", 1}}};
    const KnobSpace space = knob_space(shape, settings);
    std::vector<Configuration> distinct;
    for (Configuration& candidate : candidates) {
        // Where the policy lets bits change, that nearly always pays.
        candidate.insert({{"fma", 1}, {"reassociate", 1}});
        candidate = canonical(candidate, space);
        if (std::ranges::find(distinct, candidate) == distinct.end())
            distinct.push_back(candidate);
    }
    return distinct;
}

} // namespace halo
