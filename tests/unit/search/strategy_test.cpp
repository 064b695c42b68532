#include "model/configuration_text.hpp"
#include "search/elimination.hpp"
#include "search/genetic.hpp"

#include <gtest/gtest.h>

#include <algorithm>

namespace halo {
namespace {

/// Races each configuration that `search` proposes, up to a limit, and returns the fastest.
template <typename Search, typename Speed>
Configuration best_of(Generation& generation, std::size_t limit, Search search, Speed speed) {
    std::set<Configuration> taken;
    while (taken.size() < limit) {
        const std::optional<Configuration> next = search(taken);
        if (!next)
            break;
        EXPECT_TRUE(taken.insert(*next).second);
        generation.attempts.push_back({*next, describe(*next), ""});
        generation.versions[describe(*next)] = {.speedup = speed(*next), .races = 1};
    }
    return std::ranges::max(taken, {}, speed);
}

TEST(Genetic, AChildHasItsParentsEndsAndTheirMeanLength) {
    EXPECT_EQ(crossover({1, 2, 3, 4, 5, 6}, {7, 8}), (PassSequence{1, 2, 3, 8}));
    for (std::size_t first = 0; first <= max_passes; ++first)
        for (std::size_t second = 0; second <= max_passes; ++second)
            ASSERT_EQ(crossover(PassSequence(first), PassSequence(second)).size(), (first + second + 1) / 2);
}

TEST(Genetic, MutatesInFourWaysWithinTheLimits) {
    Random random(1);
    const PassSequence parent{1, 2, 3, 4};
    std::set<std::string> kinds;
    for (int draw = 0; draw < 200; ++draw) {
        const PassSequence child = mutate(parent, random);
        if (child.size() != parent.size())
            kinds.insert(child.size() > parent.size() ? "insert" : "remove");
        else if (child != parent)
            kinds.insert(std::ranges::is_permutation(child, parent) ? "exchange" : "change");
        ASSERT_LE(mutate(PassSequence(max_passes), random).size(), max_passes);
        ASSERT_EQ(mutate({}, random).size(), 1);
    }
    EXPECT_EQ(kinds.size(), 4);
}

TEST(Genetic, EvolvesBeyondItsFirstGenerationAndThenStops) {
    // Each of the first ten passes helps, and each of the others harms.
    const auto speed = [](const Configuration& configuration) {
        double product = 1;
        for (const unsigned pass : sequence_of(configuration))
            product *= pass < 10 ? 1.05 : 0.97;
        return product;
    };
    int improved = 0;
    for (int seed = 0; seed < 10; ++seed) {
        Random random(seed);
        Generation generation;
        const Configuration best = best_of(
            generation, 1000,
            [&](auto& taken) { return genetic_search({{"hoist", 1}}, generation, taken, random); }, speed);
        EXPECT_LT(generation.attempts.size(), 1000);
        EXPECT_TRUE(best.contains("hoist"));
        improved += std::ranges::find(generation.attempts, best, &Attempt::configuration) -
                        generation.attempts.begin() >=
                    10;
    }
    EXPECT_GE(improved, 8);
}

KnobSpace loop_space() {
    return knob_space({.functions = 1, .loop_share = 1, .nest_share = 1}, {});
}

TEST(Elimination, TakesOutWhatHarmsButOnlyOneOfTwoThatClash) {
    const auto speed = [](const Configuration& on) {
        return (on.contains("polly") ? 0.5 : 1) * (on.contains("hoist") ? 1.2 : 1) *
               (on.contains("native") ? 1.1 : 1) *
               (on.contains("jam") && on.contains("lockstep") ? 1
                : on.contains("jam")                          ? 2
                : on.contains("lockstep")                     ? 3
                                                              : 1);
    };
    Generation generation;
    const Configuration best = best_of(
        generation, 100, [&](auto& taken) { return elimination_search(loop_space(), generation, taken); },
        speed);
    EXPECT_DOUBLE_EQ(speed(best), 1.2 * 1.1 * 3);
    EXPECT_LT(generation.attempts.size(), 35);
    EXPECT_TRUE(generation.attempts.front().configuration.contains("polly"));
}

TEST(Elimination, WaitsForARoundsResults) {
    std::set<Configuration> taken;
    while (const auto next = elimination_search(loop_space(), {}, taken))
        ASSERT_TRUE(taken.insert(*next).second);
    EXPECT_GT(taken.size(), 8);
}

} // namespace
} // namespace halo
