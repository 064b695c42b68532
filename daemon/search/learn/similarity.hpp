#pragma once

#include "model/precedent.hpp"

namespace halo {

/// The Needleman–Wunsch score of two strings of DNA, as a share of the highest: 1 if they are equal, and 0 if
/// no more than half of the longer one matches.
double kinship(const std::string& one, const std::string& other);

/// The root mean square of the differences in the features that both have.
double feature_distance(const Traits& one, const Traits& other);

} // namespace halo
