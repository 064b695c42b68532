#pragma once

#include "base/error.hpp"

#include <cstdint>
#include <cstdlib>
#include <string_view>

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size);

namespace halo {

inline std::string_view text_of(const std::uint8_t* data, std::size_t size) {
    return {reinterpret_cast<const char*>(data), size};
}

/// The sanitizer's backtrace names the line.
inline void require(bool holds) {
    if (!holds)
        std::abort();
}

/// An Error is a right answer to bad input. Any other exception would end halod, and so is a finding.
inline void may_refuse(const auto& read) try { read(); } catch (const Error& error) {
    require(*error.what() != '\0');
}

} // namespace halo
