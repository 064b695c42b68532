#include "search/genetic.hpp"

#include <algorithm>

namespace halo {
namespace {

/// Half the paper's, since each individual costs a live program a trial.
constexpr std::size_t population = 10;
constexpr std::size_t stale_generations = 3;
constexpr unsigned tournament_size = 5;
constexpr double crossover_share = 0.6;
constexpr unsigned draws = 100;

PassSequence random_sequence(Random& random) {
    PassSequence sequence(1 + below(max_passes, random));
    std::ranges::generate(sequence, [&] { return below(passes().size(), random); });
    return sequence;
}

} // namespace

PassSequence crossover(const PassSequence& first, const PassSequence& second) {
    const std::size_t head = (first.size() + 1) / 2;
    const std::size_t tail = (first.size() + second.size() + 1) / 2 - head;
    PassSequence child(first.begin(), first.begin() + head);
    child.insert(child.end(), second.end() - tail, second.end());
    return child;
}

PassSequence mutate(PassSequence sequence, Random& random) {
    enum Kind : std::uint8_t { Insert, Remove, Exchange, Change };
    const unsigned pass = below(passes().size(), random);
    const std::size_t kind = sequence.empty()                ? std::size_t{Insert}
                             : sequence.size() == max_passes ? Remove + below(3, random)
                                                             : below(4, random);
    const auto place = sequence.begin() + below(sequence.size() + (kind == Insert ? 1 : 0), random);
    if (kind == Insert)
        sequence.insert(place, pass);
    else if (kind == Remove)
        sequence.erase(place);
    else if (kind == Exchange)
        std::swap(*place, sequence[below(sequence.size(), random)]);
    else
        *place = pass;
    return sequence;
}

std::optional<Configuration> genetic_search(const Configuration& base, const Generation& history,
                                            const std::set<Configuration>& taken, Random& random) {
    const std::vector<Attempt>& attempts = history.attempts;
    const auto fitness = [&](std::size_t index) { return speedup_of(attempts[index], history).value_or(0); };
    const std::size_t born = attempts.size() / population * population;

    // The parents are the last whole generation, and the best of all before it.
    std::vector<std::size_t> parents;
    if (born != 0) {
        std::size_t elite = 0;
        for (std::size_t index = 0; index < born; ++index) {
            elite = fitness(index) > fitness(elite) ? index : elite;
            if (index >= born - population)
                parents.push_back(index);
        }
        if (elite / population + stale_generations < born / population)
            return std::nullopt;
        if (elite < born - population)
            parents.push_back(elite);
    }
    const auto tournament = [&] {
        std::vector<std::size_t> entrants;
        std::ranges::sample(parents, std::back_inserter(entrants), tournament_size, random);
        return sequence_of(attempts[std::ranges::max(entrants, {}, fitness)].configuration);
    };

    for (unsigned draw = 0; draw < draws; ++draw) {
        const PassSequence child = parents.empty()                   ? random_sequence(random)
                                   : chance(crossover_share, random) ? crossover(tournament(), tournament())
                                                                     : mutate(tournament(), random);
        if (Configuration next = with_sequence(base, child); !taken.contains(next))
            return next;
    }
    return std::nullopt;
}

} // namespace halo
