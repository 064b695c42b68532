#include "target/layout.hpp"

#include "shim/abi/arena.hpp"
#include "target/region_names.hpp"

#include <sys/mman.h>

#include <algorithm>

namespace halo {
namespace {

constexpr std::uint64_t ring_size = page_up(sizeof(abi::Ring));
constexpr std::uint64_t least_part = 64 << 10;

/// Each version has counters of its own, which weigh more where versions are small.
std::uint64_t counters_size(std::uint64_t free) {
    return page_down(std::max({least_part, std::min<std::uint64_t>(free / 4, 512 << 10), free / 12}));
}

/// Enough for the counters of all the code that made the room as large as it is.
std::uint64_t pool_size(std::uint64_t free) {
    return page_down(std::max<std::uint64_t>(free / 16, 112 << 10) - (96 << 10));
}

bool is_from_halod(const Mapping& mapping) {
    return mapping.path.starts_with("/memfd:" HALO_REGION_PREFIX);
}

/// What lies between the code and the data of the latest arena.
AddressRange free_part(const Room& room, const AddressSpace& space, const ModuleMemory& memory) {
    AddressRange free = room.bytes;
    std::uint64_t covered = room.bytes.start;
    for (const Mapping& mapping : space.mappings()) {
        if (!mapping.contains(covered) || covered >= room.bytes.end)
            continue;
        if (mapping.inode != 0 && !is_from_halod(mapping))
            break;
        covered = mapping.end;
        if (mapping.executable && is_from_halod(mapping) && mapping.offset == 0) {
            const auto earlier = memory.read<abi::ArenaStart>(mapping.start);
            free = {std::max(free.start, page_up(earlier.code_end)),
                    std::min(free.end, page_down(earlier.data_start))};
        }
    }
    if (covered < room.bytes.end)
        throw Error("it has unmapped or replaced the room that its file keeps for new code");
    return free;
}

} // namespace

Error used_up(const Room& room) {
    return Error("its {} MiB for new code are used up, so it keeps what it has; restart it to tune further",
                 (room.bytes.size() + (1 << 19)) >> 20);
}

Layout lay_out(const Room& room, const AddressSpace& space, const ModuleMemory& memory) {
    AddressRange free = free_part(room, space, memory);
    if (free.end < free.start ||
        free.size() < ring_size + pool_size(free.size()) + sizeof(abi::Scratch) + 2 * least_part)
        throw used_up(room);
    // A huge page can be mapped only where its place in the file and in memory agree.
    if (free.size() >= (free == room.bytes ? 4 : 8) * abi::huge_page_size)
        free.start = (free.start + abi::huge_page_size - 1) & -abi::huge_page_size;
    const std::uint64_t pool = free.end - pool_size(free.size());
    const std::uint64_t ring = pool - ring_size;
    const std::uint64_t scratch = ring - sizeof(abi::Scratch) - counters_size(free.size());

    const AddressRange table{page_down(room.spares.start), page_up(room.spares.end)};
    const Mapping* mapped = space.find(table.start);
    if (!mapped || mapped->end < table.end || mapped->writable)
        throw Error("its unwind tables are not in read-only memory; link it in the usual way");
    return {.room = room,
            .arena = {free.start, scratch},
            .scratch = {scratch, ring},
            .ring = {ring, free.end},
            .pool = {pool, free.end},
            .table = table,
            .table_protection = PROT_READ | (mapped->executable ? PROT_EXEC : 0)};
}

} // namespace halo
