#pragma once

#include "model/knobs.hpp"
#include "model/story.hpp"
#include "model/trial.hpp"

namespace halo {

/// Finds which of a winner's knobs matter, by taking them away one at a time: those that it has changed, and
/// the levers that are on by default. Each variant is compiled, and then tried against the winner.
class Ablation {
public:
    static constexpr std::size_t most_effects = 16;

    /// `winner` is the hash of the code. It goes on from `effects`, if an earlier Ablation of it left any.
    Ablation(std::string winner, Configuration configuration, KnobSpace space,
             std::vector<Effect> effects = {});

    /// The same until it has been answered. Nothing while a variant waits for its trial.
    [[nodiscard]] std::optional<Configuration> next_compile() const;
    /// An empty hash means that the compiler failed. An answer to any other configuration is ignored.
    void compiled(const Configuration& configuration, const std::string& hash);
    /// The hash of the code to try next, as the challenger; empty if there is none.
    [[nodiscard]] const std::string& variant() const { return variant_; }
    void judged(const Verdict& verdict);

    [[nodiscard]] const std::string& winner() const { return winner_; }
    [[nodiscard]] const std::vector<Effect>& effects() const { return effects_; }
    /// The one that is being compiled or tried; null when all are known.
    [[nodiscard]] const Effect* current() const;

private:
    std::string winner_;
    Configuration configuration_;
    KnobSpace space_;
    std::vector<Effect> effects_;
    std::string variant_;
    std::map<std::string, Verdict> verdicts_; ///< by hash, since two knobs may undo the same thing
};

} // namespace halo
