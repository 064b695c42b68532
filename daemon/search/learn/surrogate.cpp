#include "search/learn/surrogate.hpp"

#include "search/learn/trees.hpp"

#include <algorithm>

namespace halo {
namespace {

constexpr int rounds = 20;
constexpr std::size_t max_observations = 128; // the latest; bounds the time of a fit
/// How far below the best a log speed-up can be. Telling disasters apart would use up the trees.
constexpr double max_shortfall = 1.0;

// Shallow trees that each see half the knobs come close to a sum of effects, and so predict that settings
// which helped apart will help together. Deeper ones just memorise a few dozen observations.
constexpr Trees::Parameter parameters[] = {
    {"max_depth", "2"}, {"colsample_bytree", "0.5"}, {"eta", "0.35"}, {"lambda", "0.5"}};

/// A column for each knob. A default is a missing value, which a tree can put on either side of a split:
/// it has no place in the order of the other values.
void add_row(std::vector<float>& cells, const KnobSpace& space, const Configuration& configuration) {
    for (const Knob& knob : space) {
        const auto set = configuration.find(knob.name);
        cells.push_back(set == configuration.end() ? Trees::missing : set->second);
    }
}

} // namespace

std::vector<double> predict_log_speedups(const KnobSpace& space, const std::vector<Observation>& observations,
                                         const std::vector<Configuration>& candidates) {
    std::vector<double> predictions(candidates.size());
    if (space.empty() || observations.empty() || candidates.empty())
        return predictions;

    const auto latest = std::span(observations).last(std::min(observations.size(), max_observations));
    const double best = std::ranges::max_element(latest, {}, &Observation::log_speedup)->log_speedup;
    Trees::Examples examples;
    for (const Observation& observation : latest) {
        add_row(examples.cells, space, observation.configuration);
        examples.labels.push_back(std::max(observation.log_speedup - best, -max_shortfall));
    }
    std::vector<float> questions;
    for (const Configuration& candidate : candidates)
        add_row(questions, space, candidate);
    std::ranges::transform(Trees(examples, rounds, parameters).predict(questions), predictions.begin(),
                           [&](float answer) { return best + answer; });
    return predictions;
}

} // namespace halo
