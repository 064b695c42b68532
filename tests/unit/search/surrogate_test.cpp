#include "model/configuration_text.hpp"
#include "search/learn/surrogate.hpp"
#include "search/neighbourhood.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <iostream>

namespace halo {
namespace {

/// Forty knobs, as a compiler has them. Most change nothing, eight change the code but hardly its speed,
/// and eight matter, more often for the worse. Two pairs of those gain only together.
class Landscape {
public:
    explicit Landscape(Random& random) {
        std::vector<double> spreads(40);
        std::fill_n(spreads.begin(), 16, 0.005);
        std::fill_n(spreads.begin(), 8, 0.12);
        for (const double spread : spreads) {
            Knob& knob = space.emplace_back(Knob{std::to_string(space.size()), {0}, ""});
            const double trend = std::normal_distribution(-0.4, 0.8)(random);
            for (int value = 1, values = 2 + random() % 5; value < values; ++value) {
                knob.values.push_back(value);
                if (spread > 0)
                    effects_[{knob.name, value}] = spread * std::normal_distribution(trend, 0.6)(random);
            }
        }
        std::ranges::shuffle(space, random);
    }

    [[nodiscard]] std::string hash(Configuration configuration) const {
        std::erase_if(configuration, [&](const auto& setting) { return !effects_.contains(setting); });
        return describe(configuration);
    }

    [[nodiscard]] double log_speedup(const Configuration& configuration) const {
        double sum = 0;
        for (const auto& setting : configuration)
            sum += effects_.contains(setting) ? effects_.at(setting) : 0;
        for (const auto& [first, second] : {std::pair("0", "1"), std::pair("2", "3")})
            sum += configuration.contains(first) && configuration.contains(second) ? 0.1 : 0;
        return sum;
    }

    KnobSpace space;

private:
    std::map<std::pair<std::string, int>, double> effects_;
};

/// The mean true gain of what measured best, after each trial. Both searches start from the defaults.
std::vector<double> progress(bool at_random, int trials) {
    constexpr int landscapes = 40;
    std::vector<double> gains(trials);
    double compiles = 0;
    for (int seed = 0; seed < landscapes; ++seed) {
        Random random(seed);
        const Landscape landscape(random);
        Generation generation;
        std::set<Configuration> taken;
        Configuration next;
        double best_measured = -1;
        double best = 0;
        for (int trial = 0; trial < trials;) {
            taken.insert(next);
            generation.attempts.push_back({next, landscape.hash(next), ""});
            const double measured = landscape.log_speedup(next) + std::normal_distribution(0.0, 0.02)(random);
            if (generation.versions.insert({landscape.hash(next), {std::exp(measured), 1}}).second) {
                if (measured > best_measured)
                    std::tie(best_measured, best) = std::pair(measured, landscape.log_speedup(next));
                gains[trial++] += best / landscapes;
            }
            next = at_random
                       ? *random_search(landscape.space, taken, random)
                       : *surrogate_search(landscape.space, generation, taken, predict_log_speedups, random);
        }
        compiles += 1.0 * taken.size() / landscapes;
    }
    std::cout << "log gain " << gains.back() << " after " << trials << " trials and " << compiles
              << " compiles\n";
    return gains;
}

TEST(Surrogate, ReachesTheGainOfRandomSearchInHalfTheTrials) {
    const double goal = progress(true, 40).back();
    const std::vector<double> gains = progress(false, 20);
    const auto needed =
        1 + (std::ranges::find_if(gains, [&](double gain) { return gain >= goal; }) - gains.begin());
    std::cout << needed << " trials match 40 random ones\n";
    EXPECT_LE(needed, 20);
}

const KnobSpace small{{"a", {0, 1}, ""}, {"b", {0, 1, 2}, ""}, {"c", {0, 1}, ""}};

TEST(Surrogate, CombinesWhatHelpedApart) {
    const std::vector<Observation> observations{
        {{}, 0}, {{{"a", 1}}, 0.3}, {{{"b", 2}}, 0.2}, {{{"c", 1}}, -0.3}, {{{"a", 1}, {"c", 1}}, 0}};
    const std::vector<double> predictions =
        predict_log_speedups(small, observations, {{{"a", 1}}, {{"a", 1}, {"b", 2}}, {{"b", 2}, {"c", 1}}});
    EXPECT_NEAR(predictions[0], 0.3, 0.1);
    EXPECT_GT(predictions[1], predictions[0]);
    EXPECT_LT(predictions[2], 0.1);
}

TEST(Surrogate, IsDeterministic) {
    const auto predict = [] {
        return predict_log_speedups(small, {{{}, 0}, {{{"a", 1}, {"c", 1}}, 0.3}}, {{{"a", 1}}, {{"c", 1}}});
    };
    EXPECT_EQ(predict(), predict());
}

TEST(Surrogate, CopesWithNothingToLearnFrom) {
    EXPECT_EQ(predict_log_speedups(small, {}, {{}}), std::vector{0.0});
    EXPECT_TRUE(predict_log_speedups(small, {{{}, 0.1}}, {}).empty());
    EXPECT_NEAR(predict_log_speedups(small, {{{}, 0.1}}, {{}}).at(0), 0.1, 1e-6);
}

TEST(Surrogate, IsSilentAndStartsNoThread) {
    testing::internal::CaptureStderr();
    predict_log_speedups(small, {{{}, 0}, {{{"a", 1}}, 0.3}}, std::vector<Configuration>(500, {{"a", 1}}));
    EXPECT_EQ(testing::internal::GetCapturedStderr(), "");
    EXPECT_EQ(std::distance(std::filesystem::directory_iterator("/proc/self/task"), {}), 1);
}

} // namespace
} // namespace halo
