#include "target/earlier_arenas.hpp"

#include "target/region_names.hpp"

#include <algorithm>

namespace halo {
namespace {

bool is_from_halod(const Mapping& mapping) {
    return mapping.path.starts_with("/memfd:" HALO_REGION_PREFIX);
}

/// An arena's data end with its ring, which is the first above their start.
std::uint64_t end_of_data(std::uint64_t start, const Room& room, const AddressSpace& space) {
    for (const Mapping& mapping : space.mappings())
        if (mapping.start >= start && mapping.writable && is_from_halod(mapping))
            return std::min(mapping.end, room.bytes.end);
    return room.bytes.end;
}

} // namespace

std::vector<EarlierArena> earlier_arenas(const Room& room, const AddressSpace& space,
                                         const ModuleMemory& memory) {
    std::vector<EarlierArena> arenas;
    std::uint64_t covered = room.bytes.start;
    for (const Mapping& mapping : space.mappings()) {
        if (!mapping.contains(covered) || covered >= room.bytes.end)
            continue;
        if (mapping.inode != 0 && !is_from_halod(mapping))
            break;
        if (mapping.executable && is_from_halod(mapping) && mapping.offset == 0) {
            const auto header = memory.read<abi::ArenaStart>(mapping.start);
            const std::uint64_t data = page_down(std::clamp(header.data_start, covered, room.bytes.end));
            arenas.push_back({std::string(header.token, sizeof header.token),
                              {covered, std::clamp(header.code_end, covered, room.bytes.end)},
                              {data, end_of_data(data, room, space)}});
        }
        covered = mapping.end;
    }
    if (covered < room.bytes.end)
        throw Error("it has unmapped or replaced the room that its file keeps for new code");
    return arenas;
}

} // namespace halo
