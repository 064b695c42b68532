#pragma once

#include "shim/abi/room.hpp"
#include "target/earlier_arenas.hpp"

#include <span>
#include <vector>

namespace halo {

/// The spare entries of a module's .eh_frame_hdr, as its process has them now.
class SpareEntries {
public:
    /// The entries between those of two arenas. A new one uses them from `start` on, and those before that
    /// stay free for whatever comes to lie below it.
    struct Part {
        std::size_t first;
        std::size_t start;
        std::size_t end;
    };

    SpareEntries(const Room& room, const ModuleMemory& memory);

    [[nodiscard]] std::span<const abi::FrameEntry> all() const { return entries_; }
    /// For an arena at this address.
    [[nodiscard]] Part part_for(std::uint64_t address, std::span<const EarlierArena> kept) const;

private:
    Room room_;
    std::vector<abi::FrameEntry> entries_;
};

} // namespace halo
