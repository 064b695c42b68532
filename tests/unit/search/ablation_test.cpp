#include "search/ablation.hpp"

#include "model/configuration_text.hpp"

#include <gtest/gtest.h>

namespace halo {
namespace {

const KnobSpace space{{"native", {1, 0, 2}}, {"profile", {1, 0}},
                      {"polly", {0, 1}},     {"polly.tile", {32, 8}, "polly"},
                      {"hoist", {0, 1}},     {"jam", {0, 2}}};
const Configuration winner{{"native", 0}, {"polly", 1}, {"polly.tile", 8}, {"hoist", 1}};

TEST(Ablation, TakesAwayEachLeverAndChangedKnob) {
    Ablation ablation("winner", winner, space);
    std::vector<std::string> variants;
    while (const auto next = ablation.next_compile()) {
        variants.push_back(describe(*next));
        ablation.compiled(*next, "winner");
    }
    EXPECT_EQ(variants,
              (std::vector<std::string>{"hoist=1 native=0 polly=1 polly.tile=8 profile=0",
                                        "hoist=1 polly=1 polly.tile=8", "hoist=1 native=0",
                                        "hoist=1 native=0 polly=1", "native=0 polly=1 polly.tile=8"}));
    EXPECT_EQ(ablation.current(), nullptr);
}

TEST(Ablation, RacesOnlyNewCodeAndGoesOnFromWhatIsKnown) {
    Ablation ablation("winner", winner, space);
    ablation.compiled({{"jam", 2}}, "not asked for");
    for (const char* hash : {"", "winner", "slow"})
        ablation.compiled(*ablation.next_compile(), hash);
    EXPECT_EQ(ablation.variant(), "slow");
    EXPECT_FALSE(ablation.next_compile());
    ablation.judged({.ratio = 0.25, .low = 0.2, .high = 0.5});
    ablation.compiled(*ablation.next_compile(), "slow");
    EXPECT_EQ(ablation.variant(), "");

    const std::vector<Effect>& effects = ablation.effects();
    EXPECT_EQ(effects[0].state + ' ' + effects[1].state, "failed same");
    for (const Effect& effect : {effects[2], effects[3]})
        EXPECT_EQ((std::array{effect.low, effect.gain, effect.high}), (std::array{2.0, 4.0, 5.0}));
    EXPECT_EQ(Ablation("winner", winner, space, effects).current()->knob, "hoist");
}

} // namespace
} // namespace halo
