#include "search/learn/voting.hpp"

#include <algorithm>
#include <cmath>
#include <set>
#include <utility>

namespace halo {
namespace {

constexpr std::size_t voter_count = 20;
constexpr Trees::Parameter one_tree[] = {{"max_depth", "5"}, {"eta", "1"}, {"min_child_weight", "2"}};

double feature_of(const Traits& traits, const std::string& name) {
    const auto found = traits.features.find(name);
    return found == traits.features.end() ? Trees::missing : found->second;
}

double fitness_of(const Prior& prior, const Prior::Voter& voter) {
    double sum = 0;
    for (const std::string& family : prior.families()) {
        Prior rest = prior.without(family);
        rest.voters = {voter};
        const Electorate alone(rest);
        for (const Prior::Program& program : prior.programs)
            if (program.has_nests && program.family == family)
                sum += share_of_best(prior, program, alone.rank(program.traits).front());
    }
    return sum;
}

} // namespace

std::vector<std::size_t> polyhedral_settings(const Prior& prior) {
    std::vector<std::size_t> settings;
    for (std::size_t index = 0; index < prior.configurations.size(); ++index)
        if (const Configuration& each = prior.configurations[index];
            (each.contains("polly") && !each.contains("lockstep")) || each == Configuration{{"hoist", 1}})
            settings.push_back(index);
    return settings;
}

Electorate::Electorate(const Prior& prior) : settings_(polyhedral_settings(prior)) {
    std::set<std::string> knobs;
    for (const std::size_t setting : settings_)
        for (const auto& [knob, value] : prior.configurations[setting])
            knobs.insert(knob);
    for (const std::size_t setting : settings_) {
        const Configuration& configuration = prior.configurations[setting];
        std::vector<float>& attributes = attributes_.emplace_back();
        for (const std::string& knob : knobs)
            attributes.push_back(configuration.contains(knob) ? configuration.at(knob) : -1);
    }

    std::vector<const Traits*> kernels;
    Trees::Examples examples;
    for (const Prior::Program& program : prior.programs) {
        if (!program.has_nests)
            continue;
        kernels.push_back(&program.traits);
        std::vector<double> shares(settings_.size());
        std::ranges::transform(settings_, shares.begin(),
                               [&](std::size_t each) { return share_of_best(prior, program, each); });
        for (const double first : shares) {
            for (const double second : shares) {
                examples.labels.push_back(first > second ? 1 : -1);
                // A close race says little, and a wrong vote on it costs little.
                examples.weights.push_back(std::abs(first - second));
            }
        }
    }
    for (const Prior::Voter& voter : prior.voters) {
        examples.cells.clear();
        for (const Traits* traits : kernels)
            add_pairs(examples.cells, voter, *traits);
        if (!kernels.empty())
            voters_.emplace_back(voter, Trees(examples, 1, one_tree));
    }
}

void Electorate::add_pairs(std::vector<float>& cells, const Prior::Voter& voter, const Traits& traits) const {
    std::vector<float> features(voter.size());
    std::ranges::transform(voter, features.begin(),
                           [&](const std::string& name) { return feature_of(traits, name); });
    for (const std::vector<float>& first : attributes_)
        for (const std::vector<float>& second : attributes_)
            for (const std::vector<float>* part : {&std::as_const(features), &first, &second})
                cells.insert(cells.end(), part->begin(), part->end());
}

std::vector<std::size_t> Electorate::rank(const Traits& traits) const {
    const std::size_t count = settings_.size();
    // The trees' confidence breaks ties, of which a shallow tree leaves many.
    std::vector<double> votes(count);
    for (const auto& [voter, tree] : voters_) {
        std::vector<float> cells;
        add_pairs(cells, voter, traits);
        for (std::size_t pair = 0; const float answer : tree.predict(cells)) {
            const double vote = (answer > 0 ? 1 : -1) + answer / count;
            votes[pair / count] += vote;
            votes[pair % count] -= vote;
            ++pair;
        }
    }
    std::multimap<double, std::size_t, std::greater<>> by_votes;
    for (std::size_t index = 0; index < count; ++index)
        by_votes.emplace(votes[index], settings_[index]);
    std::vector<std::size_t> ranking;
    for (const auto& [total, setting] : by_votes)
        ranking.push_back(setting);
    return ranking;
}

std::vector<Prior::Voter> select_voters(const Prior& prior) {
    std::set<std::string> features;
    for (const Prior::Program& program : prior.programs)
        for (const auto& [name, value] : program.traits.features)
            features.insert(name);
    std::multimap<double, Prior::Voter, std::greater<>> by_fitness;
    for (auto first = features.begin(); first != features.end(); ++first) {
        for (auto second = first; second != features.end(); ++second) {
            const Prior::Voter voter = first == second ? Prior::Voter{*first} : Prior::Voter{*first, *second};
            by_fitness.emplace(fitness_of(prior, voter), voter);
        }
    }
    std::vector<Prior::Voter> voters;
    for (const auto& [fitness, voter] : by_fitness)
        if (voters.size() < voter_count)
            voters.push_back(voter);
    return voters;
}

double share_of_best(const Prior& prior, const Prior::Program& program, std::size_t setting) {
    double best = 0;
    for (const std::size_t each : polyhedral_settings(prior))
        best = std::max(best, program.speedups[each]);
    return program.speedups[setting] / best;
}

} // namespace halo
