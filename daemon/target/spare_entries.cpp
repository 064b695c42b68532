#include "target/spare_entries.hpp"

#include <algorithm>
#include <cstring>

namespace halo {

SpareEntries::SpareEntries(const Room& room, const ModuleMemory& memory)
    : room_(room), entries_(room.spares.size() / sizeof(abi::FrameEntry)) {
    const std::string bytes = memory.read(room.spares.start, std::span(entries_).size_bytes());
    std::memcpy(entries_.data(), bytes.data(), bytes.size());
}

SpareEntries::Part SpareEntries::part_for(std::uint64_t address, std::span<const EarlierArena> kept) const {
    // The last stays spare for good, so there is always a description for the others to point at.
    Part part{.end = entries_.size() - 1};
    for (std::size_t index = 0; index < part.end; ++index) {
        const std::uint64_t start = room_.table_header + entries_[index].start;
        if (std::ranges::none_of(kept, [&](const EarlierArena& each) { return each.has_code_at(start); }))
            continue;
        if (start < address)
            part.first = index + 1;
        else
            part.end = index;
    }
    part.start = std::clamp(entries_.size() * (address - room_.bytes.start) / room_.bytes.size(), part.first,
                            part.end);
    return part;
}

} // namespace halo
