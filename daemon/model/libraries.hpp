#pragma once

#include <cstdint>
#include <string>
#include <vector>

/// New code may hold copies of functions from a few other files of its process: its libraries. An address in
/// one of those has the library's number, from 1, in its top bits. The module's own addresses have none.
namespace halo {

inline constexpr std::size_t most_libraries = 8;

struct Library {
    std::string digest; ///< of its content; empty for one that some code does not need
    std::string name;   ///< for people

    bool operator==(const Library&) const = default;
};

constexpr std::uint64_t library_base(std::size_t number) {
    return std::uint64_t{number} << 48;
}

constexpr std::size_t library_of(std::uint64_t address) {
    return address >> 48;
}

constexpr std::uint64_t within_library(std::uint64_t address) {
    return address - library_base(library_of(address));
}

} // namespace halo
