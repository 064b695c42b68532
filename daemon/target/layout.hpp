#pragma once

#include "target/earlier_arenas.hpp"

namespace halo {

/// Where the regions of one attachment lie in a process.
struct Layout {
    Room room;
    AddressRange arena;   ///< filled from its start
    AddressRange scratch; ///< filled from its end
    AddressRange ring;    ///< with the pool
    AddressRange pool;    ///< the end of that
    AddressRange table;   ///< the pages that hold the spare entries
    int table_protection = 0;
    std::vector<EarlierArena> kept; ///< those that may still be in use
    bool has_dropped_any = false;
    std::uint64_t left_over = 0; ///< bytes of its part of the room that it has not taken
};

struct RoomUsedUp : Error {
    explicit RoomUsedUp(const Room& room);
};

/// Takes the largest part of a module's room that no earlier arena needs, up to `most` bytes. Throws if that
/// is too little, or the process has mapped anything of its own there.
Layout lay_out(const Room& room, const AddressSpace& space, const ModuleMemory& memory,
               const Vacated& vacated = {}, std::optional<std::uint64_t> most = {});

} // namespace halo
