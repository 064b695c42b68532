#pragma once

#include <map>
#include <string>
#include <string_view>

namespace halo {

/// One way to compile a section: the knobs that differ from their defaults, by name.
using Configuration = std::map<std::string, int>;

/// For people: "polly=1 polly.tile=16", "passes=licm,gvn" or "defaults".
std::string describe(const Configuration& configuration);
/// The reverse. Throws unless each knob exists and has that value.
Configuration parse_configuration(std::string_view text);

} // namespace halo
