#include "target/layout.hpp"

#include "shim/abi/arena.hpp"
#include "target/spare_entries.hpp"

#include <sys/mman.h>

#include <algorithm>

namespace halo {
namespace {

const std::uint64_t ring_size = page_up(sizeof(abi::Ring));
constexpr std::uint64_t least_part = 64 << 10;

/// Each version has counters of its own, which weigh more where versions are small.
std::uint64_t counters_size(std::uint64_t free) {
    return page_down(std::max({least_part, std::min<std::uint64_t>(free / 4, 512 << 10), free / 12}));
}

/// Enough for the counters of all the code that made the room as large as it is.
std::uint64_t pool_size(std::uint64_t free) {
    return std::max(page_down(std::max<std::uint64_t>(free / 16, 112 << 10) - (96 << 10)), page_size());
}

std::vector<AddressRange> gaps_between(const Room& room, const std::vector<EarlierArena>& kept) {
    std::vector<AddressRange> taken{{room.bytes.end, room.bytes.end}};
    for (const EarlierArena& arena : kept)
        taken.insert(taken.end(), {arena.code, arena.data});
    std::ranges::sort(taken, {}, &AddressRange::start);
    std::vector<AddressRange> gaps;
    for (std::uint64_t start = room.bytes.start; const AddressRange& next : taken) {
        gaps.push_back({start, std::max(start, next.start)});
        start = std::max(start, page_up(next.end));
    }
    return gaps;
}

/// A gap is worth its share of the room's bytes or of its entries for unwinding, whichever is less.
AddressRange best_gap(const Room& room, const std::vector<EarlierArena>& kept, const ModuleMemory& memory) {
    const SpareEntries spares(room, memory);
    return std::ranges::max(gaps_between(room, kept), {}, [&](const AddressRange& gap) {
        const SpareEntries::Part part = spares.part_for(gap.start, kept);
        return std::min(gap.size(), room.bytes.size() * (part.end - part.start) / spares.all().size());
    });
}

} // namespace

RoomUsedUp::RoomUsedUp(const Room& room)
    : Error("its {} MiB for new code are used up, so it keeps what it has until it has left its older code",
            (room.bytes.size() + (1 << 19)) >> 20) {}

Layout lay_out(const Room& room, const AddressSpace& space, const ModuleMemory& memory,
               const Vacated& vacated, std::optional<std::uint64_t> most) {
    std::vector<EarlierArena> kept = earlier_arenas(room, space, memory);
    const bool has_dropped_any =
        std::erase_if(kept, [&](const EarlierArena& each) { return vacated.contains(each.token); }) != 0;
    AddressRange free = best_gap(room, kept, memory);
    if (free.size() < ring_size + pool_size(free.size()) + sizeof(abi::Scratch) + 2 * least_part)
        throw RoomUsedUp(room);
    // A huge page can be mapped only where its place in the file and in memory agree.
    if (free.size() >= (free == room.bytes ? 4 : 8) * abi::huge_page_size)
        free.start = (free.start + abi::huge_page_size - 1) & -abi::huge_page_size;
    const std::uint64_t left_over =
        free.size() - std::min(free.size(), page_down(most.value_or(free.size())));
    free.end -= left_over;
    const std::uint64_t pool = free.end - pool_size(free.size());
    const std::uint64_t ring = pool - ring_size;
    const std::uint64_t scratch = ring - page_up(sizeof(abi::Scratch)) - counters_size(free.size());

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
            .table_protection =
                PROT_READ | (mapped->executable ? PROT_EXEC : 0) | (room.is_guarded ? guarded_code : 0),
            .kept = std::move(kept),
            .has_dropped_any = has_dropped_any,
            .left_over = left_over};
}

} // namespace halo
