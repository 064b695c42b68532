#pragma once

#include <cstdint>
#include <optional>

namespace halo {

/// How to get from one instruction's registers to its caller's. The canonical frame address (CFA) is the
/// caller's rsp.
struct FrameRule {
    enum class Base : std::uint8_t { Rsp, Rbp };

    Base base = Base::Rsp;
    std::int32_t cfa_offset = 8;          ///< from the base register
    std::int32_t return_address = -8;     ///< from the CFA
    std::optional<std::int32_t> saved_bp; ///< from the CFA; nothing if rbp still has the caller's value
};

} // namespace halo
