#pragma once

#include "base/address_range.hpp"

namespace halo {

/// What a file keeps for new code, as abi/room.hpp describes.
struct Room {
    AddressRange bytes;             ///< whole pages
    std::uint64_t table_header = 0; ///< .eh_frame_hdr
    AddressRange spares;            ///< those of its spare entries that lie in pages which halod may replace
    std::uint64_t section = 0;      ///< where that begins, in the page before `bytes`
    bool is_guarded = false; ///< the file's indirect branches need landing pads, so those of new code do too

    [[nodiscard]] Room moved_by(std::uint64_t bias) const {
        return {{bytes.start + bias, bytes.end + bias},
                table_header + bias,
                {spares.start + bias, spares.end + bias},
                section + bias,
                is_guarded};
    }
};

} // namespace halo
