#pragma once

#include "base/address_range.hpp"

namespace halo {

/// What a file keeps for new code, as abi/room.hpp describes.
struct Room {
    AddressRange bytes;             ///< whole pages
    std::uint64_t table_header = 0; ///< .eh_frame_hdr
    AddressRange spares;       ///< its spare entries, from the first that lies wholly past a page's start
    std::uint64_t section = 0; ///< where that begins, in the page before `bytes`

    [[nodiscard]] Room moved_by(std::uint64_t bias) const {
        return {{bytes.start + bias, bytes.end + bias},
                table_header + bias,
                {spares.start + bias, spares.end + bias},
                section + bias};
    }
};

} // namespace halo
