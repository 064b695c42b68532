#include "search/strategy.hpp"

#include "search/elimination.hpp"
#include "search/genetic.hpp"

#include <algorithm>

namespace halo {
namespace {

using Configurations = std::vector<Configuration>;

constexpr std::size_t most_openings = 10;

/// The first of the candidates that differ in this space. The default configuration is the last resort.
Configurations distinct(Configurations candidates, const KnobSpace& space, std::size_t most = most_openings) {
    candidates.emplace_back();
    Configurations chosen;
    for (Configuration& candidate : candidates) {
        // Where the policy lets bits change, that nearly always pays.
        candidate["fma"] = candidate["reassociate"] = 1;
        candidate = canonical(candidate, space);
        if (chosen.size() < most && std::ranges::count(chosen, candidate) == 0)
            chosen.push_back(candidate);
    }
    return chosen;
}

struct Adaptive final : SearchStrategy {
    Configurations openings(Advisor& advisor, const Subject& subject) const override {
        Configurations candidates = advisor.likeliest(subject);
        // Threads are on where the policy allows them. But Polly does worse on a range of a loop than on all
        // of it, and any version with threads loses on a machine that is full.
        for (Configuration& candidate : candidates)
            if (candidate.contains("polly"))
                candidate["threads"] = 0;
        if (!candidates.empty())
            (*candidates.insert(candidates.begin() + 1, Configuration(candidates.front())))["threads"] = 0;
        return distinct(std::move(candidates), subject.space);
    }
    std::optional<Configuration> propose(const Evidence& known, Random& random) const override {
        return surrogate_search(known.space, known.generation, known.taken, known.surrogate, random);
    }
    [[nodiscard]] bool adapts() const override { return true; }
};

struct JitOnce final : SearchStrategy {
    Configurations openings(Advisor& advisor, const Subject& subject) const override {
        return distinct(advisor.likeliest(subject), subject.space, 1);
    }
    [[nodiscard]] bool compiles_once() const override { return true; }
};

struct AtRandom final : SearchStrategy {
    std::optional<Configuration> propose(const Evidence& known, Random& random) const override {
        return random_search(known.space, known.taken, random);
    }
};

struct Genetic final : SearchStrategy {
    Configurations openings(Advisor& advisor, const Subject& subject) const override {
        return distinct(advisor.likeliest(subject), subject.space, 1);
    }
    std::optional<Configuration> propose(const Evidence& known, Random& random) const override {
        return genetic_search(known.openings.front(), known.generation, known.taken, random);
    }
};

struct Elimination final : SearchStrategy {
    std::optional<Configuration> propose(const Evidence& known, Random& /*random*/) const override {
        return elimination_search(known.space, known.generation, known.taken);
    }
};

struct Similar final : SearchStrategy {
    Configurations openings(Advisor& advisor, const Subject& subject) const override {
        return distinct(advisor.winners_of_similar(subject), subject.space);
    }
};

struct Voting final : SearchStrategy {
    Configurations openings(Advisor& advisor, const Subject& subject) const override {
        return distinct(advisor.voted(subject), subject.space);
    }
};

struct Counters final : SearchStrategy {
    Configurations openings(Advisor& advisor, const Subject& subject) const override {
        return distinct(advisor.sampled(subject), subject.space);
    }
};

template <typename Kind>
const Kind the{};

} // namespace

const SearchStrategy& SearchStrategy::of(Strategy strategy) {
    switch (strategy) {
    case Strategy::JitOnce:
        return the<JitOnce>;
    case Strategy::Random:
        return the<AtRandom>;
    case Strategy::Genetic:
        return the<Genetic>;
    case Strategy::Elimination:
        return the<Elimination>;
    case Strategy::Similar:
        return the<Similar>;
    case Strategy::Voting:
        return the<Voting>;
    case Strategy::Counters:
        return the<Counters>;
    case Strategy::Adaptive:
        break;
    }
    return the<Adaptive>;
}

} // namespace halo
