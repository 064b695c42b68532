#include "search/neighbourhood.hpp"

#include <algorithm>
#include <cmath>

namespace halo {
namespace {

constexpr unsigned draws = 300;
constexpr unsigned max_parents = 4;
constexpr unsigned min_observations = 4; // for the surrogate
/// The log speed-up that a wholly untried change is given on trust.
constexpr double curiosity = 0.1;
/// A step in log speed-up that is not just noise.
constexpr double clear_effect = 0.04;

int value_of(const Knob& knob, const Configuration& configuration) {
    const auto set = configuration.find(knob.name);
    return set == configuration.end() ? knob.values.front() : set->second;
}

/// A configuration as the index of each knob's value, which is much cheaper to breed and compare.
using Point = std::vector<unsigned>;

std::vector<std::size_t> differences(const Point& a, const Point& b) {
    std::vector<std::size_t> knobs;
    for (std::size_t knob = 0; knob < a.size(); ++knob)
        if (a[knob] != b[knob])
            knobs.push_back(knob);
    return knobs;
}

/// What the attempts so far say of one knob.
struct Evidence {
    std::vector<unsigned> tries; ///< for each value
    std::set<unsigned> inert;    ///< the values that yielded the same code as another
    double effect = 0;           ///< its share in the clear changes of speed

    /// How much the knob deserves to be turned.
    [[nodiscard]] double appeal() const {
        const double silence = inert.size() - inert.count(0);
        return (1 + 2 * std::min(effect, 1.0)) / (1 + 8 * silence);
    }
};

/// Makes candidates from the best configurations so far.
class Breeder {
public:
    struct Candidate {
        Configuration configuration;
        double novelty; ///< up to 1; negative if its code has probably been seen
    };

    Breeder(const KnobSpace& space, const Generation& generation, Random& random)
        : space_(space), random_(random), evidence_(space.size()) {
        for (std::size_t knob = 0; knob < space.size(); ++knob)
            evidence_[knob].tries.resize(space[knob].values.size());
        for (const Attempt& attempt : generation.attempts)
            learn(attempt, generation);

        std::vector<double> appeals;
        appeals.reserve(space.size());
        for (const Evidence& evidence : evidence_)
            appeals.push_back(evidence.appeal());
        any_knob_ = {appeals.begin(), appeals.end()};

        for (const Sample& sample : samples_)
            essences_.insert(essence(sample.point));
        choose_parents();
    }

    Candidate breed() {
        const Point& parent = any_parent();
        Point child = parent;
        const std::size_t kind = below(10, random_);
        if (kind < 2) {
            const Point& mate = any_parent();
            for (const std::size_t knob : differences(parent, mate))
                if (chance(0.5, random_))
                    child[knob] = mate[knob];
        }
        // Once small steps yield only known code, a longer one clears several idle knobs in one compile.
        const std::size_t steps = kind < 2   ? below(2, random_)
                                  : kind < 3 ? 4 + below(5, random_)
                                             : 1 + below(3, random_) + duplicates_in_a_row_;
        for (std::size_t step = 0; step < steps; ++step)
            turn(child);
        Configuration configuration = decode(child);
        child = encode(configuration);
        return {std::move(configuration), novelty(parent, child)};
    }

private:
    struct Sample {
        Point point;
        std::string hash;
        std::optional<double> log_speedup;
    };

    [[nodiscard]] Point encode(const Configuration& configuration) const {
        Point point;
        for (const Knob& knob : space_) {
            const auto value = std::ranges::find(knob.values, value_of(knob, configuration));
            point.push_back(value == knob.values.end() ? 0 : value - knob.values.begin());
        }
        return point;
    }

    [[nodiscard]] Configuration decode(const Point& point) const {
        Configuration configuration;
        for (std::size_t knob = 0; knob < point.size(); ++knob)
            if (point[knob] != 0)
                configuration[space_[knob].name] = space_[knob].values[point[knob]];
        return canonical(configuration, space_);
    }

    void learn(const Attempt& attempt, const Generation& generation) {
        Sample sample{encode(attempt.configuration), attempt.hash, std::nullopt};
        for (std::size_t knob = 0; knob < space_.size(); ++knob)
            ++evidence_[knob].tries[sample.point[knob]];
        const auto version = generation.versions.find(attempt.hash);
        if (version == generation.versions.end())
            return;
        if (version->second.races > 0)
            sample.log_speedup = std::log(version->second.speedup);

        bool duplicate = false;
        for (const Sample& other : samples_) {
            const std::vector<std::size_t> knobs = differences(sample.point, other.point);
            const bool same = other.hash == sample.hash;
            const bool clear = sample.log_speedup && other.log_speedup &&
                               std::abs(*sample.log_speedup - *other.log_speedup) > clear_effect;
            for (const std::size_t knob : knobs) {
                if (same)
                    evidence_[knob].inert.insert({sample.point[knob], other.point[knob]});
                else if (clear && knobs.size() <= 3)
                    evidence_[knob].effect += 1.0 / (knobs.size() * knobs.size());
            }
            duplicate |= same;
        }
        duplicates_in_a_row_ = duplicate ? duplicates_in_a_row_ + 1 : 0;
        samples_.push_back(std::move(sample));
    }

    /// The plainest configuration of each of the best versions.
    void choose_parents() {
        const auto rank = [](const Sample& sample) {
            return std::pair(sample.log_speedup.value_or(0), std::ranges::count(sample.point, 0));
        };
        std::ranges::sort(samples_, std::greater{}, rank);
        std::set<std::string> hashes;
        for (const Sample& sample : samples_)
            if (parents_.size() < max_parents && hashes.insert(sample.hash).second)
                parents_.push_back(sample.point);
        if (parents_.empty())
            parents_.emplace_back(space_.size());
    }

    const Point& any_parent() {
        return parents_[std::geometric_distribution<std::size_t>(0.6)(random_) % parents_.size()];
    }

    void turn(Point& point) {
        // Few knobs are set, so without this bias those would hardly ever be changed or undone.
        const std::vector<std::size_t> set = differences(point, Point(point.size()));
        const std::size_t knob =
            !set.empty() && chance(0.2, random_) ? set[below(set.size(), random_)] : any_knob_(random_);
        if (const std::size_t values = space_[knob].values.size(); values > 1)
            point[knob] = (point[knob] + 1 + below(values - 1, random_)) % values;
    }

    /// `point` without the settings that have made no difference.
    [[nodiscard]] Point essence(Point point) const {
        for (std::size_t knob = 0; knob < point.size(); ++knob)
            if (const auto& inert = evidence_[knob].inert; inert.contains(point[knob]))
                point[knob] = *inert.begin();
        return point;
    }

    [[nodiscard]] double novelty(const Point& parent, const Point& child) const {
        if (essences_.contains(essence(child)))
            return -1;
        const std::vector<std::size_t> knobs = differences(parent, child);
        double sum = 0;
        for (const std::size_t knob : knobs) {
            const Evidence& evidence = evidence_[knob];
            sum += evidence.appeal() / 3 / (1 + evidence.tries[child[knob]]);
        }
        return sum / std::max<std::size_t>(knobs.size(), 4);
    }

    const KnobSpace& space_;
    Random& random_;
    std::vector<Evidence> evidence_;
    std::vector<Sample> samples_;
    std::vector<Point> parents_;
    std::set<Point> essences_;
    std::discrete_distribution<std::size_t> any_knob_;
    unsigned duplicates_in_a_row_ = 0;
};

std::vector<Observation> observations_of(const Generation& generation) {
    std::vector<Observation> observations;
    for (const Attempt& attempt : generation.attempts) {
        const auto version = generation.versions.find(attempt.hash);
        if (version != generation.versions.end() && version->second.races > 0)
            observations.push_back({attempt.configuration, std::log(version->second.speedup)});
    }
    return observations;
}

} // namespace

std::optional<Configuration> random_search(const KnobSpace& space, const std::set<Configuration>& taken,
                                           Random& random) {
    for (unsigned draw = 0; draw < draws; ++draw) {
        Configuration configuration;
        for (const Knob& knob : space)
            configuration[knob.name] = knob.values[below(knob.values.size(), random)];
        configuration = canonical(configuration, space);
        if (!taken.contains(configuration))
            return configuration;
    }
    return std::nullopt;
}

std::optional<Configuration> surrogate_search(const KnobSpace& space, const Generation& generation,
                                              const std::set<Configuration>& taken,
                                              const Surrogate& surrogate, Random& random) {
    if (space.empty())
        return random_search(space, taken, random);

    Breeder breeder(space, generation, random);
    std::set<Configuration> seen = taken;
    std::vector<Configuration> candidates;
    std::vector<double> scores;
    for (unsigned draw = 0; draw < draws; ++draw) {
        auto [configuration, novelty] = breeder.breed();
        if (seen.insert(configuration).second) {
            candidates.push_back(std::move(configuration));
            scores.push_back(curiosity * novelty);
        }
    }
    if (candidates.empty())
        return random_search(space, taken, random);

    // Now and then the model gets no say, or it would only ever confirm its own opinions.
    const std::vector<Observation> observations = observations_of(generation);
    if (surrogate && observations.size() >= min_observations && !chance(0.1, random)) {
        const std::vector<double> predictions = surrogate(space, observations, candidates);
        std::ranges::transform(scores, predictions, scores.begin(), std::plus{});
    }
    return candidates[std::ranges::max_element(scores) - scores.begin()];
}

} // namespace halo
