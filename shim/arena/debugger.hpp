#pragma once

#include "shim/abi/arena.hpp"

namespace halo {

/// Puts the arena's new images on the module's list for debuggers. One that is attached stops in the hook and
/// reads each; one that comes later, or reads a core file, walks the list. Never waits.
inline void announce_images(const abi::ArenaHeader& arena, abi::Scratch& scratch, bool (*maps_it)()) {
    const auto unannounced = [&] {
        const auto* last = reinterpret_cast<const abi::DebuggerEntry*>(scratch.announced.load());
        const std::uint64_t entry =
            (last ? last->previous : arena.first_entry).load(std::memory_order_acquire);
        // The child of a fork may have an arena of its own where its parent's later images lie.
        return maps_it() ? entry : 0;
    };
    if (unannounced() == 0 || scratch.announcing.exchange(true, std::memory_order_acquire))
        return;
    auto& list = *reinterpret_cast<abi::DebuggerList*>(arena.debugger_list);
    while (const std::uint64_t entry = unannounced()) {
        list.first = list.latest = entry;
        list.action = abi::DebuggerList::added;
        reinterpret_cast<void (*)()>(arena.debugger_hook)();
        scratch.announced = entry;
    }
    scratch.announcing.store(false, std::memory_order_release);
}

} // namespace halo
