#pragma once

#include <cstdint>
#include <optional>

namespace halo {

/// How to get from one instruction's registers to its caller's. The canonical frame address (CFA) is the
/// caller's stack pointer.
struct FrameRule {
    enum class Base : std::uint8_t { StackPointer, FramePointer };

    Base base = Base::StackPointer;
    std::int32_t cfa_offset = 0; ///< from the base register
    // These count from the CFA.
    std::optional<std::int32_t> return_address; ///< nothing if it is still in the link register
    std::optional<std::int32_t> saved_fp;       ///< nothing if the frame pointer still has the caller's value
};

} // namespace halo
