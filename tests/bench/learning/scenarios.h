// Measurements of how few trials Halo needs, and the making of its prior.
#pragma once

#include "tests/bench/service/scenarios.h"

namespace halo::bench {

/// Measures each training program that the work directory has no results for, and writes the prior.
void train(const Scenario& scenario);
/// Tests the prior on its own table, with each family of programs in turn left out of it.
void replay(const Scenario& scenario);
/// Every strategy, at equal numbers of trials.
void strategies(const Scenario& scenario);
/// The trials that the default strategy needs to come near the best known speed.
void trials(const Scenario& scenario);
/// A program whose hot function has been edited.
void release(const Scenario& scenario);
/// A lone host, a newcomer after it, and eight hosts at once.
void fleet(const Scenario& scenario);
/// Finding the nearest of 100,000 precedents.
void lookup(const Scenario& scenario);

} // namespace halo::bench
