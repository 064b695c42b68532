#include "search/learn/trees.hpp"

#include "base/error.hpp"

#include <xgboost/c_api.h>

namespace halo {
namespace {

constexpr Trees::Parameter common[] = {{"nthread", "1"},
                                       {"verbosity", "0"},
                                       {"objective", "reg:squarederror"},
                                       {"base_score", "0"},
                                       {"tree_method", "exact"}};

void check_xgboost(int result) {
    if (result != 0) {
        const std::string_view message = XGBGetLastError();
        throw Error("cannot fit a model: {}", message.substr(0, message.find('\n')));
    }
}

} // namespace

Trees::Trees(const Examples& examples, int rounds, std::span<const Parameter> parameters)
    : columns_(examples.cells.size() / examples.labels.size()), booster_(nullptr, XGBoosterFree) {
    const Handle owner = matrix_of(examples.cells);
    DMatrixHandle matrix = owner.get();
    check_xgboost(XGDMatrixSetFloatInfo(matrix, "label", examples.labels.data(), examples.labels.size()));
    if (!examples.weights.empty())
        check_xgboost(
            XGDMatrixSetFloatInfo(matrix, "weight", examples.weights.data(), examples.weights.size()));
    BoosterHandle booster = nullptr;
    check_xgboost(XGBoosterCreate(&matrix, 1, &booster));
    booster_.reset(booster);
    for (const std::span<const Parameter> group : {std::span<const Parameter>(common), parameters})
        for (const auto& [name, value] : group)
            check_xgboost(XGBoosterSetParam(booster, name, value));
    for (int round = 0; round < rounds; ++round)
        check_xgboost(XGBoosterUpdateOneIter(booster, round, matrix));
}

std::vector<float> Trees::predict(const std::vector<float>& cells) const {
    const Handle questions = matrix_of(cells);
    const bst_ulong* shape = nullptr;
    bst_ulong dimensions = 0;
    const float* answers = nullptr;
    check_xgboost(XGBoosterPredictFromDMatrix(
        booster_.get(), questions.get(),
        R"({"type": 0, "training": false, "iteration_begin": 0, "iteration_end": 0, "strict_shape": false})",
        &shape, &dimensions, &answers));
    return {answers, answers + cells.size() / columns_};
}

Trees::Handle Trees::matrix_of(const std::vector<float>& cells) const {
    DMatrixHandle matrix = nullptr;
    check_xgboost(
        XGDMatrixCreateFromMat_omp(cells.data(), cells.size() / columns_, columns_, missing, &matrix, 1));
    return {matrix, XGDMatrixFree};
}

} // namespace halo
