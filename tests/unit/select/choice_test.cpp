#include "select/section_choice.hpp"

#include <gtest/gtest.h>

#include <numeric>
#include <random>

namespace halo {
namespace {

using Ids = std::vector<FunctionId>;

enum : FunctionId { Main, Serve, Parse, Hash, Copy, Outer = 100, Inner, Sibling };

ContextTree tree_of(const std::vector<std::pair<Ids, double>>& paths) {
    ContextTree tree;
    for (const auto& [path, weight] : paths)
        tree.add(path, weight);
    return tree;
}

Ids roots(const ContextTree& tree, const EntryRates& rates, const Ids& existing = {},
          const std::vector<LoopRate>& loops = {}) {
    Ids ids;
    for (const ChosenSection& section : choose_sections(tree, rates, 1, existing, loops))
        ids.push_back(section.root);
    return ids;
}

TEST(ContextTree, SumsTheContextsOfAFunction) {
    const ContextTree tree = tree_of({{{Main, Serve, Hash}, 3}, {{Main, Hash}, 2}, {{Main, Hash, Copy}, 1}});
    EXPECT_EQ(tree.total(), 6);
    EXPECT_EQ(tree.inclusive(Main), 6);
    EXPECT_EQ(tree.inclusive(Hash), 6);
    EXPECT_EQ(tree.self(Hash), 5);
    const auto below = tree.descendants(Serve);
    ASSERT_EQ(below.size(), 1);
    EXPECT_EQ(std::pair(below[0].function, below[0].self), std::pair(FunctionId{Hash}, 3.0));
}

TEST(ContextTree, FoldsRecursionAndRemembersIt) {
    const ContextTree tree = tree_of({{{Main, Serve, Parse, Serve, Parse, Hash}, 1}});
    EXPECT_EQ(tree.nodes().size(), 5);
    EXPECT_EQ(tree.inclusive(Serve), 1);
    EXPECT_TRUE(tree.recursive(Serve) && tree.recursive(Parse));
    EXPECT_FALSE(tree.recursive(Main) || tree.recursive(Hash));
}

TEST(ContextTree, ForgetsWhatHasGoneCold) {
    ContextTree tree = tree_of({{{Main, Parse, Copy}, 1}});
    for (int round = 0; round < 30; ++round) {
        tree.decay(0.5);
        tree.add(Ids{Main, Hash}, 1);
    }
    EXPECT_EQ(tree.nodes().size(), 3);
    EXPECT_NEAR(tree.self(Hash), 2, 1e-6);
}

TEST(ContextTree, StaysBoundedAndCountsNoHeatTwice) {
    std::mt19937 random(1);
    ContextTree tree(200);
    double total = 0;
    for (int round = 0; round < 100; ++round) {
        for (int sample = 0; sample < 50; ++sample) {
            Ids path(random() % 8);
            for (FunctionId& function : path)
                function = random() % 15;
            tree.add(path, 1);
        }
        ASSERT_LE(tree.nodes().size(), 200);
        tree.decay(0.7);
        total = (total + 50) * 0.7;
        double self = 0;
        for (const ContextTree::Node& node : tree.nodes())
            self += node.self;
        ASSERT_NEAR(self, total, 1e-6);
        ASSERT_NEAR(tree.total(), total, 1e-6);

        EntryRates rates;
        for (FunctionId function = 0; function < 15; ++function)
            rates[function] = (random() % 4) << (random() % 20);
        double shares = 0;
        for (const ChosenSection& section : choose_sections(tree, rates, 1, {})) {
            EXPECT_GE(section.share, 0.05);
            EXPECT_GT(rates[section.root], 0);
            shares += section.share;
        }
        EXPECT_LE(shares, 1 + 1e-9);
    }
}

TEST(SectionChoice, ProbesTheHottestGatedFunctions) {
    const ContextTree tree = tree_of({{{Main, Serve}, 30}, {{Main, Parse}, 68}, {{Main, Hash}, 2}});
    EXPECT_EQ(probe_candidates(tree, [](FunctionId id) { return id != Main; }), (Ids{Parse, Serve}));
    Ids deep(40);
    std::iota(deep.begin(), deep.end(), 0);
    EXPECT_EQ(probe_candidates(tree_of({{deep, 1}}), [](FunctionId) { return true; }).size(), 24);
}

TEST(SectionChoice, TakesTheDeepestRootWithLongCalls) {
    const ContextTree tree = tree_of({{{Main, Serve, Parse, Hash}, 95}, {{Main, Serve}, 5}});
    const auto sections = choose_sections(tree, {{Serve, 100}, {Parse, 1000}, {Hash, 1e6}}, 2, {});
    ASSERT_EQ(sections.size(), 2);
    EXPECT_EQ(sections[0].root, Parse);
    EXPECT_FALSE(sections[0].is_loop);
    EXPECT_DOUBLE_EQ(sections[0].share, 0.95);
    EXPECT_DOUBLE_EQ(sections[0].mean_call.count(), 0.0019);
    EXPECT_DOUBLE_EQ(sections[0].functions.at(0).self, 0.95);
    EXPECT_DOUBLE_EQ(sections[1].share, 0.05);
    EXPECT_EQ(roots(tree, {{Serve, 1e5}, {Parse, 1e5}, {Hash, 1e6}}), Ids{Serve});
}

TEST(SectionChoice, StaysAboveRecursionAndAboveAFork) {
    const EntryRates rates{{Serve, 100}, {Parse, 200}, {Hash, 200}};
    EXPECT_EQ(roots(tree_of({{{Main, Serve, Parse, Parse}, 1}}), rates), Ids{Serve});
    EXPECT_EQ(roots(tree_of({{{Main, Serve, Parse}, 8}, {{Main, Serve, Hash}, 2}}), rates), Ids{Serve});
}

TEST(SectionChoice, CoversSeparateHeatAndRespectsExistingRoots) {
    const ContextTree tree = tree_of({{{Main, Serve, Hash}, 60}, {{Main, Parse}, 36}, {{Main, Copy}, 4}});
    const EntryRates rates{{Serve, 100}, {Parse, 100}, {Hash, 1e6}, {Copy, 100}};
    EXPECT_EQ(roots(tree, rates), (Ids{Serve, Parse}));
    EXPECT_EQ(roots(tree, rates, {Serve}), Ids{Parse});
    EXPECT_EQ(roots(tree, rates, {10, 11, 12, 13, 14, 15, 16}), Ids{Serve});
    EXPECT_EQ(roots(ContextTree(), rates), Ids{});
}

TEST(SectionChoice, SettlesForTheMostOftenEnteredAncestor) {
    const ContextTree tree = tree_of({{{Main, Serve, Parse}, 1}});
    EXPECT_EQ(roots(tree, {{Main, 0}, {Serve, 0.5}, {Parse, 2}}), Ids{Parse});
    EXPECT_EQ(roots(tree, {{Main, 0}}), Ids{});
}

TEST(SectionChoice, TakesTheShallowestLoopsThatIterateOftenEnough) {
    const ContextTree tree = tree_of({{{Main}, 1}});
    EXPECT_EQ(roots(tree, {}, {}, {{Outer, Main, 1, 10}, {Inner, Main, 2, 1000}}), Ids{Outer});
    const std::vector<LoopRate> loops{{Outer, Main, 1, 1}, {Inner, Main, 2, 100}, {Sibling, Main, 2, 50}};
    EXPECT_EQ(roots(tree, {}, {}, loops), (Ids{Inner, Sibling}));
    EXPECT_TRUE(choose_sections(tree, {}, 1, {}, loops).at(0).is_loop);
    EXPECT_EQ(roots(tree, {}, {Inner}, loops), Ids{});
}

TEST(SectionChoice, PrefersAFunctionToALoopUnlessItsCallsAreTiny) {
    const ContextTree tree = tree_of({{{Main, Hash}, 97}, {{Main}, 3}});
    const std::vector<LoopRate> loops{{Outer, Main, 1, 100}};
    EXPECT_EQ(roots(tree, {{Hash, 1e5}}, {}, loops), Ids{Hash});
    EXPECT_EQ(roots(tree, {{Hash, 1e7}}, {}, loops), Ids{Outer});
}

} // namespace
} // namespace halo
