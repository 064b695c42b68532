#include "base/descriptor.hpp"
#include "base/error.hpp"
#include "search/learn/similarity.hpp"
#include "search/strategy.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>

namespace halo {
namespace {

const KnobSpace space{
    {"hoist", {0, 1}, ""}, {"polly", {0, 1}, ""}, {"lockstep", {0, 2, 4}, ""}, {"jam", {0, 2, 8}, ""}};
const Configuration plain{{"hoist", 1}};
const Configuration tiled{{"hoist", 1}, {"polly", 1}};
const Configuration lanes{{"hoist", 1}, {"lockstep", 4}};

Traits traits_with(double crosswise, double noise = 0.5) {
    return {crosswise > 0.5 ? "RNJNJFEQA" : "RNJGGOKSQA", {{"crosswise", crosswise}, {"noise", noise}}};
}

std::vector<Configuration> openings_of(Advisor& advisor, Strategy strategy, const Traits& traits,
                                       const std::vector<Precedent>& stored) {
    return SearchStrategy::of(strategy).openings(advisor, {traits, space, stored, 1});
}

/// Tiling helps code that walks crosswise, and harms the rest.
Prior small_prior() {
    Prior prior{.configurations = {plain, tiled, lanes}};
    for (int number = 0; number < 12; ++number) {
        const bool crosswise = number % 3 == 0;
        prior.programs.push_back({.family = std::to_string(number % 3),
                                  .traits = traits_with(crosswise ? 0.9 : 0.1, number % 5 / 10.0),
                                  .has_nests = true,
                                  .speedups = {1, crosswise ? 4 : 0.5, crosswise ? 3 : 1.2}});
    }
    prior.voters = {{"crosswise"}};
    return prior;
}

TEST(Similarity, KinshipIsTheGlobalAlignmentsScore) {
    EXPECT_EQ(kinship("ABCDEFGHIJ", "ABCDEFGHIJ"), 1);
    EXPECT_DOUBLE_EQ(kinship("ABCDEFGHIJ", "ABCDXFGHIJ"), 0.8);
    EXPECT_DOUBLE_EQ(kinship("ABCDEFGHIJ", "ABCFGHIJ"), 0.6);
    EXPECT_EQ(kinship("AAAA", "JJJJ"), 0);
    EXPECT_EQ(kinship("", "A"), 0);
}

TEST(Similarity, EachEditCostsAtMostTwoLetters) {
    std::mt19937 random(1);
    for (int round = 0; round < 50; ++round) {
        std::string dna(20 + random() % (Traits::max_dna - 20), 'A');
        std::ranges::generate(dna, [&] { return 'A' + random() % 19; });
        std::string edited = dna;
        for (int edit = 0; edit < 3; ++edit)
            edited.replace(random() % edited.size(), 1, random() % 2, 'X');
        ASSERT_GE(kinship(dna, edited), 1 - 6.001 / dna.size());
        ASSERT_EQ(kinship(dna, edited), kinship(edited, dna));
    }
}

TEST(Advisor, EachLearnedStrategyTellsTheTwoKindsOfCodeApart) {
    Advisor advisor(small_prior());
    for (const Strategy strategy :
         {Strategy::Adaptive, Strategy::Similar, Strategy::Voting, Strategy::Counters}) {
        SCOPED_TRACE(static_cast<int>(strategy));
        EXPECT_EQ(openings_of(advisor, strategy, traits_with(0.8), {}).front(), tiled);
        EXPECT_EQ(openings_of(advisor, strategy, traits_with(0.2), {}).front(),
                  strategy == Strategy::Voting ? plain : lanes);
    }
    EXPECT_NEAR(advisor.likely_gain(traits_with(0.8), {}), 0.75, 0.05);
    EXPECT_NEAR(advisor.likely_gain(traits_with(0.2), {}), 1 - 1 / 1.2, 0.05);
}

TEST(Advisor, ARelativesWinnerComesFirstWithinThePolicy) {
    const Precedent earlier{{"RNJNJFFEQA", {}}, {{{{"jam", 8}, {"ipra", 1}, {"fma", 1}}, 5}}};
    const Precedent stranger{{"SSSSBD", {}}, {{{{"jam", 2}}, 9}}};
    Advisor advisor(small_prior());
    const auto openings = openings_of(advisor, Strategy::Adaptive, traits_with(0.9), {stranger, earlier});
    EXPECT_EQ(openings[0], (Configuration{{"jam", 8}}));
    EXPECT_EQ(openings[1], tiled);
}

TEST(Advisor, ASectionOfTheSameNameIsARelativeWhateverItsDna) {
    const Precedent lookalike{{"RNJNJFEQA", {}}, {{{{"jam", 8}}, 5}}};
    const Precedent namesake{{"SSSSBD", {}}, {{{{"jam", 2}}, 2}}, true};
    Advisor advisor(small_prior());
    const auto openings = openings_of(advisor, Strategy::Adaptive, traits_with(0.9), {lookalike, namesake});
    EXPECT_EQ(openings[0], (Configuration{{"jam", 2}}));
    EXPECT_EQ(openings[1], (Configuration{{"jam", 8}}));
}

TEST(Advisor, HardwareCountersDecideWhereTheCodeLooksTheSame) {
    const auto with_misses = [](double misses) {
        return Traits{"A", {{"noise", 1}, {"pmu.l1_misses", misses}}};
    };
    const std::vector<Precedent> stored{{with_misses(0.9), {{tiled, 2}}}, {with_misses(0.1), {{lanes, 2}}}};
    Advisor advisor({});
    EXPECT_EQ(openings_of(advisor, Strategy::Counters, with_misses(0.8), stored).front(), tiled);
    EXPECT_EQ(openings_of(advisor, Strategy::Counters, with_misses(0.2), stored).front(), lanes);
}

TEST(Voting, SelectsTheFeatureThatMatters) {
    const std::vector<Prior::Voter> voters = select_voters(small_prior());
    ASSERT_EQ(voters.size(), 3);
    EXPECT_EQ(voters.back(), Prior::Voter{"noise"});
}

TEST(Prior, TheShippedOneIsWholeAndAsTheTrainerWritesIt) {
    const std::string text = read_file(SHIPPED_PRIOR);
    const Prior prior = Prior::parse(text);
    EXPECT_EQ(prior.text(), text);
    EXPECT_GE(prior.programs.size(), 20);
    EXPECT_EQ(prior.voters.size(), 20);
    EXPECT_THROW(Prior::parse(text.substr(0, text.size() / 2)), Error);
}

} // namespace
} // namespace halo
