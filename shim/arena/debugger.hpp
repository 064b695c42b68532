#pragma once

#include "shim/abi/arena.hpp"

namespace halo {

/// Puts the arena's new images on the module's list for debuggers. One that is attached stops in the hook and
/// reads each; one that comes later, or reads a core file, walks the list. Never waits.
inline void announce_images(const abi::ArenaHeader& arena, abi::Scratch& scratch) {
    const std::uint32_t count = arena.frame_count.load(std::memory_order_acquire);
    if (scratch.images_announced.load(std::memory_order_relaxed) >= count || arena.debugger_hook == 0 ||
        scratch.announcing.exchange(true, std::memory_order_acquire))
        return;
    auto& list = *reinterpret_cast<abi::DebuggerList*>(arena.debugger_list);
    for (std::uint32_t i = scratch.images_announced.load(std::memory_order_relaxed); i < count; ++i) {
        abi::DebuggerEntry& entry = scratch.debugger_entries[i];
        entry = {.next = list.first.load(), .file = arena.symbol_files[i]};
        // The harness of an earlier arena shares the list.
        while (!list.first.compare_exchange_weak(entry.next, &entry)) {
        }
        if (entry.next)
            entry.next->previous = &entry;
        list.latest = &entry;
        list.action = abi::DebuggerList::added;
        reinterpret_cast<void (*)()>(arena.debugger_hook)();
        scratch.images_announced.store(i + 1, std::memory_order_relaxed);
    }
    scratch.announcing.store(false, std::memory_order_release);
}

} // namespace halo
