#pragma once

#include "model/configuration_text.hpp"
#include "search/tuner.hpp"

#include <gtest/gtest.h>

#include <algorithm>

namespace halo {

inline const Configuration fast{{"vector", 1}};
inline const Configuration faster{{"vector", 1}, {"unroll", 4}};

inline TunerOptions options_for(Strategy strategy = Strategy::Adaptive, std::uint64_t seed = 1) {
    KnobSpace space{{"vector", {0, 1}, ""},
                    {"unroll", {0, 2, 4, 8}, ""},
                    {"polly", {0, 1}, ""},
                    {"tile", {0, 16, 32}, "polly"}};
    for (const char letter : std::string("abcdefgh")) {
        space.push_back({std::string("idle-") + letter, {0, 1, 2}, ""});
        space.push_back({std::string("slow-") + letter, {0, 1, 2}, ""});
    }
    return {.strategy = strategy, .space = space, .openings = {fast, {}, faster}, .seed = seed};
}

inline Verdict verdict_of(double ratio) {
    return {.outcome = ratio > 1.01   ? Outcome::Won
                       : ratio < 0.99 ? Outcome::Lost
                                      : Outcome::Tie,
            .ratio = ratio,
            .low = ratio / 1.005,
            .high = ratio * 1.005,
            .pairs = 30,
            .seconds = 0.3};
}

/// Stands in for the engine, a compiler and a process.
struct World {
    explicit World(TunerOptions options = options_for()) : tuner(std::move(options), now) {}

    std::string compile(Configuration configuration) {
        compiles.push_back(configuration);
        std::erase_if(configuration, [](const auto& knob) { return knob.first.starts_with("idle"); });
        double speed = 1.1;
        for (const auto& [name, value] : configuration)
            speed *= name == "vector" ? 2 : name == "unroll" && value == 4 ? 1.1 : name == "tile" ? 1 : 0.95;
        speeds.emplace(describe(configuration), speed);
        return describe(configuration);
    }

    void step() {
        now += 100ms;
        if (const auto configuration = tuner.next_compile(now))
            tuner.compiled(*configuration, compile(*configuration), compile_seconds);
        if (const auto trial = tuner.next_trial(now)) {
            const double ratio = speeds.at(trial->challenger) / speeds.at(trial->champion);
            races.push_back(*trial);
            tuner.judged(*trial, verdict_of(!trial->audit && ratio > 1.01 ? ratio * luck : ratio));
        }
    }

    /// As the standing check would tell it.
    void remeasure(double speed) {
        speeds[tuner.champion()] = speed;
        tuner.remeasured(verdict_of(1 / speed));
    }

    void run(Seconds span) {
        for (const Time end = now + span; now < end;)
            step();
    }

    void converge() {
        for (int steps = 0; steps < 1000 && !tuner.converged(); ++steps)
            step();
        ASSERT_TRUE(tuner.converged());
    }

    Time now{};
    Tuner tuner;
    double compile_seconds = 0.5;
    double luck = 1; ///< by which each win is overstated
    std::map<std::string, double> speeds{{"", 1}};
    std::vector<Configuration> compiles;
    std::vector<Trial> races;
};

} // namespace halo
