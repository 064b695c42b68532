// For tests that hold the bus API to halo-bus(5).
#pragma once

#include "base/descriptor.hpp"

#include <regex>
#include <set>
#include <string>

namespace halo::bus {

using Set = std::set<std::string>;

/// The first group of each match.
inline Set all_of(const std::string& text, const char* pattern) {
    const std::regex expression(pattern);
    return {std::sregex_token_iterator(text.begin(), text.end(), expression, 1),
            std::sregex_token_iterator()};
}

inline std::string manual() {
    return read_file(SOURCE_DIRECTORY "/man/halo-bus.5.md");
}

} // namespace halo::bus
