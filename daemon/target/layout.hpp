#pragma once

#include "elf/room.hpp"
#include "target/address_space.hpp"
#include "target/memory.hpp"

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
};

/// Takes the part of a module's room that earlier arenas have left. Throws if that is too little, or the
/// process has mapped anything of its own there.
Layout lay_out(const Room& room, const AddressSpace& space, const ModuleMemory& memory);

/// The error for a room that is full.
Error used_up(const Room& room);

} // namespace halo
