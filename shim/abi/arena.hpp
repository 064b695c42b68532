#pragma once

#include "shim/abi/debugger.hpp"
#include "shim/abi/runtime.hpp"

#include <atomic>
#include <cstddef>
#include <cstdint>

/// The memory that halod shares with the harness, the code that races two versions inside a process. halod
/// supplies that code itself, so these layouts are free to change between releases, but for the fields that
/// the runtime uses too.
namespace halo::abi {

inline constexpr unsigned max_sections = 16;
inline constexpr unsigned max_images = 2048;
/// A process may hold several copies of libgcc's unwinder, and one exception may pass through them all.
inline constexpr unsigned max_unwinders = 3;

/// One section's orders. halod writes; the process can only read.
struct Orders {
    std::atomic<std::uint64_t> original;  ///< always safe to run
    std::atomic<std::uint64_t> incumbent; ///< runs outside a trial
    std::atomic<std::uint64_t> arms[2];
    std::atomic<std::uint32_t> block_calls;
    /// Names the trial; 0 is none. Released by halod after the fields above, acquired in halo_begin().
    std::atomic<std::uint32_t> epoch;
    std::uint32_t section;
};

/// The start of the arena. halod writes; the process can only read.
struct ArenaHeader {
    char token[token_size];
    std::uint64_t ticks_per_us;                               ///< of the time-stamp counter, times 1024
    std::atomic<std::uint64_t> register_frame[max_unwinders]; ///< each one's __register_frame_info, or 0
    /// Released by halod after frames[n], acquired in register_frames().
    std::atomic<std::uint32_t> frame_count;
    std::uint64_t frames[max_images]; ///< each image's .eh_frame
    Orders orders[max_sections];
    std::uint64_t debugger_list; ///< the runtime's, like the hook; both are set before the first image
    std::uint64_t debugger_hook;
    SymbolFile symbol_files[max_images]; ///< one for each of `frames`
};

/// One block of calls under each arm, back to back in one thread, in an order that a coin chose.
struct Pair {
    std::uint32_t epoch;
    std::uint32_t first_arm;
    std::uint64_t ticks[2];
    std::uint64_t nested_calls[2]; ///< that came back through the harness, which adds to their time
};

inline constexpr unsigned ring_capacity = 1024;

/// Process to daemon: any thread writes, nobody waits, and a full ring drops the pair.
struct Ring {
    struct Cell {
        /// The cell's position plus one. Released by push(), acquired by halod's reader.
        std::atomic<std::uint64_t> stamp;
        Pair pair;
    };

    char token[token_size];
    /// Pairs that a section may still start. halod grants a few at a time, so a trial ends without it.
    std::atomic<std::int32_t> credits[max_sections];
    std::atomic<std::uint64_t> head; ///< the process writes
    std::atomic<std::uint64_t> tail; ///< released by halod's reader, acquired by push()
    Cell cells[ring_capacity];

    void push(const Pair& pair) {
        std::uint64_t position = head.load(std::memory_order_relaxed);
        do {
            if (position - tail.load(std::memory_order_acquire) >= ring_capacity)
                return;
        } while (!head.compare_exchange_weak(position, position + 1, std::memory_order_relaxed));
        Cell& cell = cells[position % ring_capacity];
        cell.pair = pair;
        cell.stamp.store(position + 1, std::memory_order_release);
    }
};

/// One thread's progress through a pair.
struct alignas(64) Lane {
    std::atomic<std::uint64_t> owner; ///< thread pointer
    std::uint64_t frame;              ///< of the outermost call in progress, or 0
    std::uint64_t started;            ///< ticks, at the start of that call
    std::uint64_t checked;            ///< ticks, when `cpu_ns` was read
    std::uint64_t cpu_ns;
    std::uint32_t calls_left; ///< in this block; 0 between pairs
    std::uint32_t arm;
    std::uint64_t idle_calls; ///< since the last pair
    std::uint64_t next_try;   ///< the count of those at which to ask for a credit again
    Pair pair;
};

inline constexpr unsigned lane_count = 128;

/// The start of the process's private scratch memory. Counters follow it.
struct Scratch {
    /// halod sets this. It reads 0 in the child of a fork, which has no ring.
    alignas(page_size) std::uint8_t attached;
    /// That of an unwinder which the runtime has found. It has the last place in the arrays below.
    alignas(page_size) std::atomic<std::uint64_t> late_register_frame;
    std::atomic<std::uint32_t> frames_registered[max_unwinders + 1];
    std::atomic<bool> registering;
    std::uint64_t unwinder_objects[max_unwinders + 1][max_images][16]; ///< their own notes on each image
    std::atomic<std::uint32_t> images_announced;                       ///< to debuggers
    std::atomic<bool> announcing;
    DebuggerEntry debugger_entries[max_images];
    Lane lanes[max_sections][lane_count];
};

// register_frames() is part of the runtime too, so what it uses is frozen like abi/runtime.hpp.
static_assert(offsetof(ArenaHeader, register_frame) == 40 && offsetof(ArenaHeader, frames) == 72);
static_assert(offsetof(Scratch, unwinder_objects) == page_size + 32 && max_images == 2048);

/// A value profile is a count of misses and then, for each way, a value and its count.
inline constexpr unsigned value_ways = 4;
inline constexpr unsigned target_ways = 24;

} // namespace halo::abi
