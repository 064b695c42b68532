#include "search/learn/advisor.hpp"

#include "search/learn/similarity.hpp"

#include <algorithm>
#include <cmath>
#include <random>

namespace halo {
namespace {

using Configurations = std::vector<Configuration>;

/// From this kinship on, two functions are taken for versions of one.
constexpr double close_kin = 0.7;
constexpr std::size_t max_relatives = 2;
/// With each such step in feature distance, a precedent counts e times less.
constexpr double bandwidth = 0.1;
/// An opening must be expected to add this share of the best speed.
constexpr double least_promise = 0.001;
/// A finding is good if it comes this close to its section's best.
constexpr double good_share = 0.95;

double weight_of(const Traits& traits, const Traits& other) {
    return std::exp(-feature_distance(traits, other) / bandwidth);
}

/// Pinhão: the winners of the precedents whose DNA aligns best. Those of the same name come first, since a
/// small edit can change most letters of a short function.
Configurations winners_of_kin(const Traits& traits, const std::vector<Precedent>& precedents, double least) {
    std::multimap<double, Configuration, std::greater<>> by_kinship;
    for (const Precedent& precedent : precedents)
        by_kinship.emplace(kinship(traits.dna, precedent.traits.dna) + (precedent.namesake ? 2 : 0),
                           precedent.findings.front().configuration);
    Configurations winners;
    for (const auto& [score, winner] : by_kinship)
        if (score >= least && std::ranges::count(winners, winner) == 0)
            winners.push_back(winner);
    return winners;
}

/// Each next configuration is the one that adds most to those before it, on programs with like features. So
/// the list hedges where they disagree, which a list of their winners does not.
Configurations portfolio(const Traits& traits, const Prior& prior) {
    struct Example {
        const std::vector<double>& speedups;
        double weight;
        double reached = 0;
    };
    std::vector<Example> examples;
    double total = 0;
    for (const Prior::Program& program : prior.programs) {
        const double weight = weight_of(traits, program.traits);
        examples.push_back({program.speedups, weight / std::ranges::max(program.speedups)});
        total += weight;
    }
    Configurations chosen;
    for (;;) {
        std::vector<double> promises(prior.configurations.size());
        for (const Example& example : examples)
            for (std::size_t index = 0; index < promises.size(); ++index)
                promises[index] += example.weight * std::max(example.speedups[index] - example.reached, 0.0);
        const auto best = std::ranges::max_element(promises);
        if (best == promises.end() || *best <= least_promise * total)
            return chosen;
        chosen.push_back(prior.configurations[best - promises.begin()]);
        for (Example& example : examples)
            example.reached = std::max(example.reached, example.speedups[best - promises.begin()]);
    }
}

/// Cavazos: how likely each value of a knob is in a good configuration, given the features. The first result
/// has the likeliest values, and the others are drawn.
Configurations sample_model(const Traits& traits, const KnobSpace& space,
                            const std::vector<Precedent>& precedents, std::uint64_t seed) {
    constexpr std::size_t draws = 100;
    std::mt19937_64 random(seed);
    Configurations samples(draws);
    for (const Knob& knob : space) {
        std::vector<double> odds(knob.values.size());
        for (const Precedent& precedent : precedents) {
            const auto is_good = [&](const Finding& each) {
                return each.speedup >= good_share * precedent.findings.front().speedup;
            };
            const double weight =
                weight_of(traits, precedent.traits) / std::ranges::count_if(precedent.findings, is_good);
            for (const Finding& finding : precedent.findings) {
                const auto set = finding.configuration.find(knob.name);
                const auto value = set == finding.configuration.end()
                                       ? knob.values.begin()
                                       : std::ranges::find(knob.values, set->second);
                if (is_good(finding) && value != knob.values.end())
                    odds[value - knob.values.begin()] += weight;
            }
        }
        odds.front() += std::numeric_limits<double>::min();
        std::discrete_distribution<std::size_t> draw(odds.begin(), odds.end());
        for (Configuration& sample : samples)
            sample[knob.name] = knob.values[draw(random)];
        samples.front()[knob.name] = knob.values[std::ranges::max_element(odds) - odds.begin()];
    }
    return samples;
}

template <typename Item>
std::vector<Item> operator+(std::vector<Item> first, const std::vector<Item>& second) {
    first.insert(first.end(), second.begin(), second.end());
    return first;
}

} // namespace

std::vector<Configuration> Advisor::likeliest(const Subject& subject) const {
    Configurations relatives = winners_of_kin(subject.traits, subject.stored, close_kin);
    relatives.resize(std::min(relatives.size(), max_relatives));
    return relatives + portfolio(subject.traits, prior_);
}

std::vector<Configuration> Advisor::winners_of_similar(const Subject& subject) const {
    return winners_of_kin(subject.traits, subject.stored + shipped_, 0);
}

std::vector<Configuration> Advisor::sampled(const Subject& subject) const {
    return sample_model(subject.traits, subject.space, subject.stored + shipped_, subject.seed);
}

std::vector<Configuration> Advisor::voted(const Subject& subject) {
    if (!electorate_)
        electorate_.emplace(prior_);
    Configurations ranking;
    for (const std::size_t setting : electorate_->rank(subject.traits))
        ranking.push_back(prior_.configurations[setting]);
    return ranking;
}

double Advisor::likely_gain(const Traits& traits, const std::vector<Precedent>& stored) const {
    double gains = 0;
    double weights = std::numeric_limits<double>::min();
    for (const std::vector<Precedent>* group : {&stored, &shipped_}) {
        for (const Precedent& precedent : *group) {
            const double weight = weight_of(traits, precedent.traits);
            gains += weight * (1 - 1 / std::max(precedent.findings.front().speedup, 1.0));
            weights += weight;
        }
    }
    return gains / weights;
}

} // namespace halo
