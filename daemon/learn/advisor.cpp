#include "learn/advisor.hpp"

#include "learn/similarity.hpp"

#include <algorithm>
#include <cmath>
#include <random>

namespace halo {
namespace {

using Configurations = std::vector<Configuration>;

constexpr std::size_t max_openings = 10;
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

/// Pinhão: the winners of the precedents whose DNA aligns best. Namesakes come first, since a small edit
/// can change most letters of a short function.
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
    struct Witness {
        const std::vector<double>& speedups;
        double weight;
        double reached = 0;
    };
    std::vector<Witness> witnesses;
    double total = 0;
    for (const Prior::Program& program : prior.programs) {
        const double weight = weight_of(traits, program.traits);
        witnesses.push_back({program.speedups, weight / std::ranges::max(program.speedups)});
        total += weight;
    }
    Configurations chosen;
    for (;;) {
        std::vector<double> promises(prior.configurations.size());
        for (const Witness& witness : witnesses)
            for (std::size_t index = 0; index < promises.size(); ++index)
                promises[index] += witness.weight * std::max(witness.speedups[index] - witness.reached, 0.0);
        const auto best = std::ranges::max_element(promises);
        if (best == promises.end() || *best <= least_promise * total)
            return chosen;
        chosen.push_back(prior.configurations[best - promises.begin()]);
        for (Witness& witness : witnesses)
            witness.reached = std::max(witness.reached, witness.speedups[best - promises.begin()]);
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

std::vector<Configuration> Advisor::openings(Strategy strategy, const Traits& traits, const KnobSpace& space,
                                             const std::vector<Precedent>& stored, std::uint64_t seed) {
    Configurations candidates;
    switch (strategy) {
    case Strategy::Random:
    case Strategy::Elimination:
        return {};
    case Strategy::Similar:
        candidates = winners_of_kin(traits, stored + shipped_, 0);
        break;
    case Strategy::Voting:
        candidates = voted(traits);
        break;
    case Strategy::Counters:
        candidates = sample_model(traits, space, stored + shipped_, seed);
        break;
    case Strategy::Adaptive:
    case Strategy::JitOnce:
    case Strategy::Genetic:
        candidates = winners_of_kin(traits, stored, close_kin);
        candidates.resize(std::min(candidates.size(), max_relatives));
        candidates = candidates + portfolio(traits, prior_);
        break;
    }
    candidates.emplace_back();

    const std::size_t most =
        strategy == Strategy::JitOnce || strategy == Strategy::Genetic ? 1 : max_openings;
    Configurations distinct;
    for (Configuration& candidate : candidates) {
        // Where the policy lets bits change, that nearly always pays.
        candidate["fma"] = candidate["reassociate"] = 1;
        candidate = canonical(candidate, space);
        if (distinct.size() < most && std::ranges::count(distinct, candidate) == 0)
            distinct.push_back(candidate);
    }
    return distinct;
}

std::vector<Configuration> Advisor::voted(const Traits& traits) {
    if (!electorate_)
        electorate_.emplace(prior_);
    Configurations ranking;
    for (const std::size_t setting : electorate_->rank(traits))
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
