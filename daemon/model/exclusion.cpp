#include "model/exclusion.hpp"

#include "base/text.hpp"

#include <fnmatch.h>

#include <algorithm>
#include <array>

namespace halo {

bool is_excluded(const std::vector<std::string>& globs, const std::string& symbol) {
    return std::ranges::any_of(globs, [&](const std::string& glob) {
        // The compiler names the parts and copies of a function by appending to it: main.loop,
        // f.specialized.1
        const std::string function = symbol.substr(0, symbol.find('.'));
        return std::ranges::any_of(
            std::array{function, demangle(function), short_name(function), short_name(function) + "()"},
            [&](const std::string& name) { return fnmatch(glob.c_str(), name.c_str(), 0) == 0; });
    });
}

} // namespace halo
