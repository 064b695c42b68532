#pragma once

#include <string>
#include <string_view>

namespace halo {

/// Counts a DNA's pairs of adjacent letters into 64 bytes. An edit changes few of them, so sketches narrow a
/// search down before the much dearer alignment.
std::string sketch_of(std::string_view dna);
int sketch_distance(std::string_view one, std::string_view other);

} // namespace halo
