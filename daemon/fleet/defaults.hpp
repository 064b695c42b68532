#pragma once

#include <map>
#include <string>

namespace halo::fleet {

using Parameters = std::map<std::string, std::string>;

/// Halo's choices for the parameters of libpq that neither the URL nor the environment sets. `given` are the
/// URL's.
Parameters defaults_for(const Parameters& given);

} // namespace halo::fleet
