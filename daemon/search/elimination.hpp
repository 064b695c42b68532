#pragma once

#include "search/neighbourhood.hpp"

namespace halo {

/// Combined elimination: starts with every optimization on, measures each one's absence, takes out those that
/// do harm, worst first, and repeats. Nothing at the end, and while it waits for a result in `taken`.
std::optional<Configuration> elimination_search(const KnobSpace& space, const Generation& generation,
                                                const std::set<Configuration>& taken);

} // namespace halo
