#include "learn/surrogate.hpp"

#include "base/error.hpp"

#include <xgboost/c_api.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <memory>
#include <span>

namespace halo {
namespace {

constexpr int rounds = 20;
constexpr std::size_t max_observations = 128; // the latest; bounds the time of a fit
/// How far below the best a log speed-up can be. Telling disasters apart would use up the trees.
constexpr double max_shortfall = 1.0;

// Shallow trees that each see half the knobs come close to a sum of effects, and so predict that settings
// which helped apart will help together. Deeper ones just memorise a few dozen observations.
constexpr std::pair<const char*, const char*> parameters[] = {
    {"nthread", "1"},         {"verbosity", "0"}, {"objective", "reg:squarederror"}, {"base_score", "0"},
    {"tree_method", "exact"}, {"max_depth", "2"}, {"colsample_bytree", "0.5"},       {"eta", "0.35"},
    {"lambda", "0.5"},
};

using Handle = std::unique_ptr<void, int (*)(void*)>;

void check_xgboost(int result) {
    if (result != 0) {
        const std::string_view message = XGBGetLastError();
        throw Error("cannot fit the surrogate model: {}", message.substr(0, message.find('\n')));
    }
}

/// A column for each knob. A default is a missing value, which a tree can put on either side of a split:
/// it has no place in the order of the other values.
Handle matrix_of(const KnobSpace& space, const std::vector<Configuration>& configurations) {
    constexpr float missing = std::numeric_limits<float>::quiet_NaN();
    std::vector<float> cells;
    for (const Configuration& configuration : configurations)
        for (const Knob& knob : space) {
            const auto set = configuration.find(knob.name);
            cells.push_back(set == configuration.end() ? missing : set->second);
        }
    DMatrixHandle matrix = nullptr;
    check_xgboost(
        XGDMatrixCreateFromMat_omp(cells.data(), configurations.size(), space.size(), missing, &matrix, 1));
    return {matrix, XGDMatrixFree};
}

Handle fit(DMatrixHandle examples) {
    BoosterHandle handle = nullptr;
    check_xgboost(XGBoosterCreate(&examples, 1, &handle));
    Handle booster(handle, XGBoosterFree);
    for (const auto& [name, value] : parameters)
        check_xgboost(XGBoosterSetParam(handle, name, value));
    for (int round = 0; round < rounds; ++round)
        check_xgboost(XGBoosterUpdateOneIter(handle, round, examples));
    return booster;
}

} // namespace

std::vector<double> predict_log_speedups(const KnobSpace& space, const std::vector<Observation>& observations,
                                         const std::vector<Configuration>& candidates) {
    std::vector<double> predictions(candidates.size());
    if (space.empty() || observations.empty() || candidates.empty())
        return predictions;

    const auto latest = std::span(observations).last(std::min(observations.size(), max_observations));
    const double best = std::ranges::max_element(latest, {}, &Observation::log_speedup)->log_speedup;
    std::vector<Configuration> configurations;
    std::vector<float> labels;
    for (const Observation& observation : latest) {
        configurations.push_back(observation.configuration);
        labels.push_back(std::max(observation.log_speedup - best, -max_shortfall));
    }
    const Handle examples = matrix_of(space, configurations);
    check_xgboost(XGDMatrixSetFloatInfo(examples.get(), "label", labels.data(), labels.size()));
    const Handle booster = fit(examples.get());

    const Handle questions = matrix_of(space, candidates);
    const bst_ulong* shape = nullptr;
    bst_ulong dimensions = 0;
    const float* answers = nullptr;
    check_xgboost(XGBoosterPredictFromDMatrix(
        booster.get(), questions.get(),
        R"({"type": 0, "training": false, "iteration_begin": 0, "iteration_end": 0, "strict_shape": false})",
        &shape, &dimensions, &answers));
    for (std::size_t row = 0; row < predictions.size(); ++row)
        predictions[row] = best + answers[row];
    return predictions;
}

} // namespace halo
