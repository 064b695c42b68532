#pragma once

#include <string>
#include <vector>

namespace halo {

/// Whether one of the globs of `tune.exclude` matches a symbol, its C++ name, or that name without
/// parameters.
bool is_excluded(const std::vector<std::string>& globs, const std::string& symbol);

} // namespace halo
