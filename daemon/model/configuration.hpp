#pragma once

#include <map>
#include <string>

namespace halo {

/// One way to compile a section: the knobs that differ from their defaults, by name.
using Configuration = std::map<std::string, int>;

} // namespace halo
