#include "search/ablation.hpp"

#include <algorithm>
#include <utility>

namespace halo {
namespace {

/// A value of 0 turns each of these off.
constexpr std::array levers{"constants", "profile", "native"};

std::vector<Effect> plan(const Configuration& configuration, const KnobSpace& space) {
    std::vector<Effect> effects;
    for (const char* lever : levers)
        if (const auto knob = std::ranges::find(space, lever, &Knob::name); knob != space.end()) {
            const int value = configuration.contains(lever) ? configuration.at(lever) : knob->values.front();
            if (value != 0)
                effects.push_back({.knob = lever, .value = value});
        }
    for (const Knob& knob : space) {
        // A sequence of passes is a chain of knobs, and goes as a whole with its first.
        const auto parent = std::ranges::find(space, knob.parent, &Knob::name);
        if (configuration.contains(knob.name) && (parent == space.end() || parent->parent.empty()))
            effects.push_back({knob.name, configuration.at(knob.name), knob.values.front()});
    }
    effects.resize(std::min(effects.size(), Ablation::most_effects));
    return effects;
}

} // namespace

Ablation::Ablation(std::string winner, Configuration configuration, KnobSpace space,
                   std::vector<Effect> effects)
    : winner_(std::move(winner)), configuration_(std::move(configuration)), space_(std::move(space)),
      effects_(effects.empty() ? plan(configuration_, space_) : std::move(effects)) {}

const Effect* Ablation::current() const {
    const auto found = std::ranges::find(effects_, "waiting", &Effect::state);
    return found == effects_.end() ? nullptr : &*found;
}

std::optional<Configuration> Ablation::next_compile() const {
    if (!current() || !variant_.empty())
        return std::nullopt;
    Configuration without = configuration_;
    without[current()->knob] = current()->instead;
    return canonical(without, space_);
}

void Ablation::compiled(const Configuration& configuration, const std::string& hash) {
    if (configuration != next_compile())
        return;
    if (hash.empty() || hash == winner_) {
        effects_[current() - effects_.data()].state = hash.empty() ? "failed" : "same";
        return;
    }
    variant_ = hash;
    if (verdicts_.contains(hash))
        judged(verdicts_.at(hash));
}

void Ablation::judged(const Verdict& verdict) {
    if (variant_.empty())
        return;
    verdicts_.emplace(std::exchange(variant_, {}), verdict);
    Effect& effect = effects_[current() - effects_.data()];
    effect.state = "measured";
    effect.gain = 1 / verdict.ratio;
    effect.low = 1 / verdict.high;
    effect.high = 1 / verdict.low;
}

} // namespace halo
