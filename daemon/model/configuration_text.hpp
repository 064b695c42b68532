#pragma once

#include "model/configuration.hpp"

#include <string_view>

namespace halo {

/// For people: "polly=1 polly.tile=16", "passes=licm,gvn" or "defaults".
std::string describe(const Configuration& configuration);
/// The reverse. Throws unless each knob exists and has that value.
Configuration parse_configuration(std::string_view text);

} // namespace halo
