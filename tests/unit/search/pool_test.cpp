#include "tests/unit/search/world.hpp"

#include <cmath>
#include <deque>

namespace halo {
namespace {

Advice advice_from(const World& world) {
    return {.findings = findings_of(world.tuner.history())};
}

TEST(Pool, ANewcomerStartsWithTheWinnerAndSoonRests) {
    World lone;
    lone.converge();
    World newcomer(options_for(Strategy::Adaptive, 2));
    Advice advice = advice_from(lone);
    for (int more = 1; more <= 2; ++more)
        for (const char letter : std::string("abcdefgh"))
            advice.findings.push_back({{{std::string("slow-") + letter, more}}, 1.05});
    newcomer.tuner.advise(advice);
    newcomer.converge();
    EXPECT_EQ(newcomer.compiles.front(), faster);
    EXPECT_EQ(newcomer.tuner.configuration(), faster);
    EXPECT_LE(newcomer.tuner.trials(), 3);
}

TEST(Pool, EightHostsSplitTheSearchAndAllEndOnTheWinner) {
    World lone;
    lone.converge();
    std::deque<World> hosts;
    for (unsigned place = 0; place < 8; ++place)
        hosts.emplace_back(options_for(Strategy::Adaptive, 100 * place));
    for (int step = 0; step < 100; ++step) {
        for (unsigned place = 0; place < hosts.size(); ++place) {
            Advice advice{.hosts = 8, .place = place};
            for (const World& other : hosts)
                if (&other != &hosts[place])
                    std::ranges::copy(advice_from(other).findings, std::back_inserter(advice.findings));
            hosts[place].tuner.advise(advice);
            hosts[place].step();
        }
    }
    for (const World& host : hosts) {
        EXPECT_TRUE(host.tuner.converged());
        EXPECT_NEAR(host.tuner.speedup(), lone.tuner.speedup(), 0.01);
        EXPECT_LT(host.tuner.trials(), lone.tuner.trials() / 2);
    }
}

TEST(Pool, NonsenseCostsAFewTrialsAndNoSpeed) {
    World lone;
    lone.converge();
    const KnobSpace space = options_for().space;
    for (unsigned seed = 0; seed < 12; ++seed) {
        SCOPED_TRACE(seed);
        Random random(seed);
        Advice advice{.findings = {{{{"no-such-knob", 1}}, 50},
                                   {{{"unroll", 3}}, 50},
                                   {{{"tile", 16}}, 50},
                                   {{{"unroll", 2}}, NAN},
                                   {{{"unroll", 8}}, HUGE_VAL},
                                   {{}, -1}},
                      .hosts = seed % 3 * 500,
                      .place = seed};
        // Boasts, or claims that nothing helps. The true winner is slandered either way.
        for (int row = 0; row < 60; ++row)
            advice.findings.push_back({*random_search(space, {}, random), seed % 2 ? 3.0 + row : 1});
        advice.findings.insert(advice.findings.end(), {{fast, 0.5}, {faster, 0.5}});
        World world(options_for(Strategy::Adaptive, seed));
        world.tuner.advise(advice);
        world.converge();
        EXPECT_GE(world.tuner.speedup(), lone.tuner.speedup() - 0.01);
        for (const Configuration& configuration : world.compiles)
            EXPECT_EQ(configuration, canonical(configuration, space));
        EXPECT_LE(world.tuner.trials(), lone.tuner.trials() + 10);
    }
}

} // namespace
} // namespace halo
