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
};

struct RoomUsedUp : Error {
    explicit RoomUsedUp(const Room& room);
};

/// Takes the largest part of a module's room that no earlier arena needs. Throws if that is too little, or
/// the process has mapped anything of its own there.
Layout lay_out(const Room& room, const AddressSpace& space, const ModuleMemory& memory,
               const Vacated& vacated = {});

} // namespace halo
