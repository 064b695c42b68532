#pragma once

#include <cstdint>

/// The room that an executable or library keeps for new code. Frozen like abi/file.hpp.
///
/// Every unwinder finds a frame by asking the loader for the module that holds its address, and searching the
/// table in that module's .eh_frame_hdr. So new code lies inside the module, in a section with no content,
/// and the table ends in spare entries, which halod points at the new code's frames. No unwinder is ever told
/// of anything, and it all goes away with the module.
///
/// The spare entries describe the bytes of a data section, which sorts them after those of all code.
namespace halo::abi {

#define HALO_ROOM_SECTION "halo_room"
#define HALO_SPARE_SECTION ".halo.spare"
inline constexpr char room_section[] = HALO_ROOM_SECTION;
inline constexpr char spare_section[] = HALO_SPARE_SECTION;

/// Assembly for `size` bytes of room and `spares` entries. `flags` and `group` end a section's directive. The
/// first section leaves a gap before the room, which daemon/target/arena.cpp needs for gdb.
#define HALO_ROOM(size, spares, flags, group)                                                                \
    ".pushsection .halo.edge, \"awR" flags "\", @nobits" group "\n.balign 16\n.zero 1\n"                     \
    ".section " HALO_ROOM_SECTION ", \"awR" flags "\", @nobits" group "\n.balign 16\n"                       \
    ".zero " size "\n"                                                                                       \
    ".section " HALO_SPARE_SECTION ", \"awR" flags "\", @progbits" group "\n"                                \
    ".rept " spares "\n.cfi_startproc simple\n.byte 0\n.cfi_endproc\n.endr\n"                                \
    ".popsection\n"

/// One entry of the table. Both offsets count from the start of .eh_frame_hdr.
struct FrameEntry {
    std::int32_t start;
    std::int32_t description;
};

} // namespace halo::abi
