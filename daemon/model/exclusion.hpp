#pragma once

#include <string>
#include <vector>

namespace halo {

/// Whether one of the globs of `tune.exclude` matches a symbol, its C++ name, or that name without
/// parameters, which may be written with "()".
bool is_excluded(const std::vector<std::string>& globs, const std::string& symbol);

} // namespace halo
