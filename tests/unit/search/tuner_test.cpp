#include "tests/unit/search/world.hpp"

#include "model/configuration_text.hpp"

namespace halo {
namespace {

TEST(Tuner, OpensInOrderRepeatsNothingAndConverges) {
    World world;
    const double hope = world.tuner.likely_share();
    world.converge();
    EXPECT_EQ(std::vector(world.compiles.begin(), world.compiles.begin() + 3), options_for().openings);
    EXPECT_EQ(std::set(world.compiles.begin(), world.compiles.end()).size(), world.compiles.size());
    for (const Configuration& configuration : world.compiles)
        EXPECT_EQ(configuration, canonical(configuration, options_for().space));
    std::set<std::string> challengers;
    for (const Trial& trial : world.races)
        EXPECT_TRUE(trial.audit || challengers.insert(trial.challenger).second) << trial.challenger;
    EXPECT_EQ(world.tuner.configuration(), faster);
    EXPECT_EQ(world.tuner.trials(), world.races.size());
    EXPECT_LE(world.tuner.trials(), 30);
    EXPECT_EQ(world.tuner.wanted(), std::set{world.tuner.champion()});
    EXPECT_GT(hope, 0.1);
    EXPECT_EQ(world.tuner.likely_share(), 0);
}

TEST(Tuner, AuditsCorrectAChainOfLuckyWins) {
    World world;
    world.luck = 1.05;
    world.converge();
    EXPECT_FALSE(world.races[1].audit);
    EXPECT_LE(std::ranges::find(world.races, true, &Trial::audit) - world.races.begin(), 7);
    EXPECT_NEAR(world.tuner.speedup(), 2.42, 1e-9);
}

TEST(Tuner, ExpensiveCompilesEndTheSearchSooner) {
    World world;
    world.compile_seconds = 20;
    world.converge();
    EXPECT_LE(world.compiles.size(), 6);
    EXPECT_EQ(world.tuner.configuration(), faster);
    EXPECT_EQ(world.tuner.typical_compile_seconds(), 20);
}

TEST(Tuner, KeepsAtMostTwoVersionsWaiting) {
    World world;
    Tuner& tuner = world.tuner;
    const auto first = tuner.next_compile({});
    const auto second = tuner.next_compile({});
    EXPECT_FALSE(tuner.next_compile({}));
    tuner.compiled(*first, "a", 1);
    tuner.compiled(*second, "b", 1);
    EXPECT_FALSE(tuner.next_compile({}));
    EXPECT_EQ(tuner.next_trial({}), (Trial{"", "a"}));
    EXPECT_FALSE(tuner.next_trial({}));
    EXPECT_TRUE(tuner.next_compile({}));
    EXPECT_EQ(tuner.wanted(), (std::set<std::string>{"a", "b"}));
}

TEST(Tuner, OffersAgainWhatWasInterruptedButNotWhatFailed) {
    World world;
    Tuner& tuner = world.tuner;
    tuner.cancelled(*tuner.next_compile({}));
    ASSERT_EQ(tuner.next_compile({}), fast);
    tuner.failed(fast, "timed out", 5);
    tuner.compiled(*tuner.next_compile({}), world.compile({}), 1);
    const Trial trial = *tuner.next_trial({});
    tuner.abandoned(trial);
    tuner.judged(trial, verdict_of(2));
    EXPECT_EQ(tuner.trials(), 0);
    world.converge();
    EXPECT_EQ(world.races.front(), trial);
    EXPECT_EQ(std::ranges::count(world.compiles, fast), 0);
}

TEST(Tuner, RetriesAnUnprovenVersionOnce) {
    Tuner tuner({.openings = {{}}}, {});
    tuner.compiled(*tuner.next_compile({}), "a", 1);
    for (Time now; now < Time(10s); now += 100ms) {
        EXPECT_FALSE(tuner.next_compile(now));
        if (const auto trial = tuner.next_trial(now))
            tuner.judged(*trial, {.outcome = Outcome::Tie, .ratio = 1.05, .low = 0.95, .high = 1.15});
    }
    EXPECT_EQ(tuner.trials(), 2);
    EXPECT_EQ(tuner.champion(), "");
    EXPECT_TRUE(tuner.converged());
}

TEST(Tuner, OnceConvergedItRests) {
    World world;
    world.converge();
    const std::pair work(world.compiles.size(), world.races.size());
    world.run(40min);
    EXPECT_EQ(std::pair(world.compiles.size(), world.races.size()), work);
}

TEST(Tuner, WhileHeldItConvergesOnWhatItHas) {
    World world;
    world.step();
    world.tuner.hold(true);
    world.converge();
    EXPECT_EQ(world.compiles, std::vector{fast});
    EXPECT_TRUE(world.tuner.is_held());
    world.tuner.hold(false);
    world.converge();
    EXPECT_EQ(world.tuner.configuration(), faster);
}

TEST(Tuner, AFormerChampionReturnsIfItsSuccessorOnlySeemedFaster) {
    World world;
    while (world.tuner.configuration() != faster)
        world.step();
    world.tuner.hold(true);
    world.speeds[world.tuner.champion()] = 1.9;
    world.converge();
    EXPECT_EQ(world.tuner.configuration(), fast);
}

TEST(Tuner, BannedCodeNeverRunsAgainUnderAnyConfiguration) {
    for (unsigned seed = 1; seed <= 10; ++seed) {
        World world(options_for(Strategy::Adaptive, seed));
        world.converge();
        const std::string banned = world.tuner.champion();
        world.tuner.rule({.banned = {world.tuner.configuration()}});
        EXPECT_EQ(world.tuner.champion(), "");
        world.races.clear();
        world.converge();
        EXPECT_EQ(std::ranges::count(world.races, banned, &Trial::challenger), 0);
        EXPECT_GT(world.tuner.speedup(), 2);
    }
}

TEST(Tuner, OnlyAPinnedConfigurationIsTriedAndItMustStillWin) {
    World world;
    world.converge();
    world.compiles.clear();
    world.tuner.rule({.pinned = world.tuner.configuration()});
    world.remeasure(1.2);
    EXPECT_TRUE(world.tuner.converged());
    world.tuner.rule({.pinned = fast});
    world.converge();
    EXPECT_EQ(world.compiles, std::vector{fast});
    EXPECT_EQ(world.tuner.configuration(), fast);
    world.remeasure(0.8);
    EXPECT_EQ(world.tuner.champion(), "");
}

TEST(Tuner, TakesOutAWinnerThatTurnedIntoALoser) {
    World world;
    world.converge();
    world.remeasure(0.9);
    EXPECT_EQ(world.tuner.champion(), "");
    EXPECT_EQ(world.tuner.speedup(), 1);
    EXPECT_TRUE(world.tuner.wants_profile());
}

TEST(Tuner, OnlyAWinnerOfThePresentProfileCastsDoubtOnIt) {
    World world;
    Tuner& tuner = world.tuner;
    EXPECT_FALSE(tuner.may_doubt_profile());
    world.converge();
    ASSERT_TRUE(tuner.may_doubt_profile());
    tuner.doubt_profile();
    EXPECT_TRUE(tuner.wants_profile());
    tuner.reprofiled(options_for().space, {fast});
    EXPECT_FALSE(tuner.may_doubt_profile());
}

TEST(Tuner, AFadedGainStartsANewGeneration) {
    World world;
    world.converge();
    Tuner& tuner = world.tuner;
    const std::string old = tuner.champion();
    world.remeasure(1.2);
    ASSERT_TRUE(tuner.wants_profile());
    EXPECT_FALSE(tuner.converged());

    tuner.reprofiled(options_for().space, {fast});
    EXPECT_FALSE(tuner.wants_profile());
    EXPECT_EQ(tuner.champion(), old);
    ASSERT_EQ(tuner.next_compile(world.now), faster);
    tuner.compiled(faster, "new", 1);
    world.speeds["new"] = 3;
    world.converge();
    EXPECT_EQ(tuner.champion(), "new");
    EXPECT_NEAR(tuner.speedup(), 3, 1e-9);
}

TEST(Tuner, RebuildsAChampionWhoseCodeIsGone) {
    World world;
    world.converge();
    const std::string champion = world.tuner.champion();
    world.tuner.unavailable(champion);
    EXPECT_EQ(world.tuner.champion(), "");
    world.compiles.clear();
    world.converge();
    EXPECT_EQ(world.compiles.front(), faster);
    EXPECT_EQ(world.tuner.champion(), champion);
}

TEST(Tuner, TuningAddsUpOverShortRuns) {
    World world;
    for (int run = 0; run < 300 && !world.tuner.converged(); ++run) {
        world.step();
        world.tuner = Tuner(options_for(), world.now, world.tuner.history());
    }
    EXPECT_TRUE(world.tuner.converged());
    EXPECT_EQ(std::set(world.compiles.begin(), world.compiles.end()).size(), world.compiles.size());
    EXPECT_EQ(world.tuner.configuration(), faster);
}

TEST(Tuner, JitOnceCompilesTheFirstOpeningOnly) {
    World world(options_for(Strategy::JitOnce));
    world.run(2min);
    EXPECT_EQ(world.compiles, std::vector{fast});
    EXPECT_EQ(world.races.size(), 2);
    EXPECT_TRUE(world.tuner.converged());
}

TEST(Tuner, TriesAllThatThePolicyPutsFirst) {
    TunerOptions options = options_for(Strategy::JitOnce);
    for (const char letter : std::string("abcdefgh"))
        options.first.push_back({{std::string("slow-") + letter, 1}});
    World world(options);
    world.compile_seconds = 20;
    world.converge();
    EXPECT_EQ(world.compiles, options.first);
}

TEST(Tuner, RandomDoesNotUseTheSurrogate) {
    TunerOptions options = options_for(Strategy::Random);
    options.openings = {};
    options.surrogate = [](auto&&...) -> std::vector<double> { throw std::logic_error("consulted"); };
    World world(options);
    world.converge();
    EXPECT_GT(world.compiles.front().size(), 5);
}

TEST(Tuner, ConvergesAfterAnyOrderOfMishaps) {
    for (unsigned seed = 0; seed < 30; ++seed) {
        SCOPED_TRACE(seed);
        const TunerOptions options = options_for(static_cast<Strategy>(seed % 3), seed);
        World world(options);
        Tuner& tuner = world.tuner;
        Random random(seed);
        for (int event = 0; event < 80; ++event) {
            const std::set<std::string> wanted = tuner.wanted();
            switch (random() % 12) {
            case 0:
                if (!wanted.empty())
                    tuner.unavailable(*std::next(wanted.begin(), random() % wanted.size()));
                break;
            case 1:
                if (const auto configuration = tuner.next_compile(world.now))
                    tuner.failed(*configuration, "crashed", 1);
                break;
            case 2:
                tuner.next_compile(world.now);
                tuner.next_trial(world.now);
                tuner = Tuner(options, world.now, tuner.history());
                break;
            case 3:
                if (random() % 4 == 0)
                    tuner.reprofiled(options.space, options.openings);
                break;
            default:
                world.step();
            }
        }
        world.converge();
        EXPECT_NEAR(tuner.speedup(), world.speeds.at(tuner.champion()), 1e-6);
    }
}

TEST(Search, ShunsKnobsThatYieldedTheSameCode) {
    const KnobSpace space = options_for().space;
    Generation generation{.attempts = {{fast, "a", ""}, {fast, "a", ""}},
                          .versions = {{"a", {.speedup = 2, .races = 1}}}};
    for (const Knob& knob : space)
        if (knob.name.starts_with("idle"))
            generation.attempts[1].configuration[knob.name] = 1;
    Random random(1);
    for (int draw = 0; draw < 20; ++draw)
        EXPECT_EQ(describe(*surrogate_search(space, generation, {fast}, {}, random)).find("idle"),
                  std::string::npos);
}

} // namespace
} // namespace halo
