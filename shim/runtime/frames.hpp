#pragma once

#include "shim/abi/arena.hpp"

namespace halo {

/// Tells the unwinders of every image in an arena. False if another call is still at it, or if that is needed
/// and `must_wait()`.
[[gnu::always_inline]] inline bool register_frames(
    const abi::ArenaHeader& arena, abi::Scratch& scratch, bool (*must_wait)() = [] { return false; }) {
    constexpr auto relaxed = std::memory_order_relaxed;
    const std::uint32_t count = arena.frame_count.load(std::memory_order_acquire);
    for (unsigned unwinder = 0; unwinder <= abi::max_unwinders; ++unwinder) {
        const std::uint64_t function =
            (unwinder < abi::max_unwinders ? arena.register_frame[unwinder] : scratch.late_register_frame)
                .load(relaxed);
        auto& registered = scratch.frames_registered[unwinder];
        if (function == 0 || registered.load(std::memory_order_acquire) >= count)
            continue;
        if (must_wait() || scratch.registering.exchange(true, std::memory_order_acquire))
            return false;
        for (std::uint32_t i = registered.load(relaxed); i < count; ++i) {
            reinterpret_cast<void (*)(std::uint64_t, void*)>(function)(arena.frames[i],
                                                                       scratch.unwinder_objects[unwinder][i]);
            registered.store(i + 1, std::memory_order_release);
        }
        scratch.registering.store(false, std::memory_order_release);
    }
    return true;
}

} // namespace halo
