#pragma once

#include "model/pass_sequence.hpp"
#include "search/neighbourhood.hpp"

namespace halo {

/// The head of one parent and the tail of the other, as long as their mean.
PassSequence crossover(const PassSequence& first, const PassSequence& second);
/// Inserts, removes, exchanges or changes one pass.
PassSequence mutate(PassSequence sequence, Random& random);

/// Evolves a pass sequence for `base`, as in §2.5 of Pinhão. The attempts so far are the population, ten to a
/// generation. Nothing once three generations have brought no better one.
std::optional<Configuration> genetic_search(const Configuration& base, const Generation& history,
                                            const std::set<Configuration>& taken, Random& random);

} // namespace halo
