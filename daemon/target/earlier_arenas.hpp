#pragma once

#include "elf/room.hpp"
#include "target/address_space.hpp"
#include "target/memory.hpp"

#include <set>

namespace halo {

/// What one attachment has used of a module's room. Its code relies on nothing of any other.
struct EarlierArena {
    std::string token;
    AddressRange code; ///< with the header
    AddressRange data;

    /// Whether a thread could go on to this address. A request to attach names the header, which is no code.
    [[nodiscard]] bool has_code_at(std::uint64_t address) const {
        return address > code.start && address < code.end;
    }
};

/// The tokens of arenas that a process can never enter again.
using Vacated = std::set<std::string>;

/// Those that the process maps, whichever halod made them. Throws if it has mapped anything of its own there.
std::vector<EarlierArena> earlier_arenas(const Room& room, const AddressSpace& space,
                                         const ModuleMemory& memory);

} // namespace halo
