#pragma once

#include "profile/address_space.hpp"
#include "target/memory.hpp"

namespace halo {

/// What a file keeps for new code, as abi/room.hpp describes.
struct Room {
    AddressRange bytes;             ///< whole pages
    std::uint64_t table_header = 0; ///< .eh_frame_hdr
    AddressRange spares;       ///< its spare entries, from the first that lies wholly past a page's start
    std::uint64_t section = 0; ///< where that begins, in the page before `bytes`

    [[nodiscard]] Room moved_by(std::uint64_t bias) const;
};

/// Where the regions of one attachment lie in a process.
struct Layout {
    Room room;
    AddressRange arena;   ///< filled from its start
    AddressRange scratch; ///< filled from its end
    AddressRange ring;
    AddressRange table; ///< the pages that hold the spare entries
    int table_protection = 0;
};

/// Takes the part of a module's room that earlier arenas have left. Throws if that is too little, or the
/// process has mapped anything of its own there.
Layout lay_out(const Room& room, const AddressSpace& space, const ModuleMemory& memory);

/// The error for a room that is full.
Error used_up(const Room& room);

} // namespace halo
