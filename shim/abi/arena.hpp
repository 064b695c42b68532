#pragma once

#include "shim/abi/debugger.hpp"
#include "shim/abi/lane.h"
#include "shim/abi/runtime.hpp"
#include "shim/processor/native.hpp"

#include <atomic>
#include <cstddef>
#include <cstdint>

/// The memory that halod shares with the harness, the code that times two versions in turn inside a process.
/// halod supplies that code itself, so these layouts are free to change between releases.
namespace halo::abi {

inline constexpr unsigned max_sections = 16;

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

/// halod writes; the process can only read.
struct ArenaHeader {
    ArenaStart start;
    Orders orders[max_sections];
    std::uint64_t debugger_list; ///< the runtime's, like the hook; both are set before the first image
    std::uint64_t debugger_hook;
    /// The first image's DebuggerEntry. Released by halod, acquired in announce_images().
    std::atomic<std::uint64_t> first_entry;
    /// Of the instrumented image, whose shards can so stay where they are when it grows. Set before its
    /// gates.
    std::atomic<std::uint64_t> counting_directory;
    std::uint64_t dlsym; ///< the C library's
    /// That a loop may run on. Released by halod after `dlsym`, acquired in halo_share().
    std::atomic<std::uint32_t> most_threads;
};

/// One block of calls under each arm, back to back in one thread, in an order that a coin chose.
struct Pair {
    std::uint32_t epoch;
    std::uint32_t first_arm;
    std::uint64_t number;          ///< even; with an arm added, it names a block
    std::uint64_t ticks[2];        ///< of ticks(), which goes on while a thread is off its CPU
    std::uint64_t slow_ticks[2];   ///< those of them in calls that were long enough for that
    std::uint32_t nested_calls[2]; ///< that came back through the harness, which adds to their time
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
struct alignas(cache_line) Lane {
    std::atomic<std::uint64_t> owner; ///< thread pointer
    std::atomic<std::uint64_t> block; ///< whose call is being timed, or 0
    std::uint64_t frame;              ///< of the outermost call in progress, or 0
    std::uint64_t started;            ///< ticks, at the start of that call
    std::uint32_t calls_left;         ///< in this block; 0 between pairs
    std::uint32_t arm;
    Pair pair;
};
static_assert(sizeof(Lane) == HALO_LANE_BYTES && offsetof(Lane, owner) == offsetof(halo_lane_start, owner) &&
              offsetof(Lane, block) == offsetof(halo_lane_start, block));

/// The threads that help with a loop; see shim/arena/team.hpp.
struct alignas(cache_line) Team {
    enum State : std::uint32_t { Absent, Starting, Idle, Called, Working, Hopeless };
    static constexpr unsigned most_ranges = 16;
    /// `room` is for its own copies of the loop's scratch arrays. With null it uses the real ones.
    using Body = void (*)(void* context, std::uint64_t first, std::uint64_t end, char* room);

    std::atomic<std::int32_t> holder; ///< the process ID while a thread uses the team
    std::int32_t process;             ///< whose team it is; the child of a fork needs its own
    std::uint32_t size;               ///< with the thread that uses it
    std::uint64_t affinity[16];
    /// A futex. Whoever changes it releases the fields, and whoever sees the change acquires them.
    std::atomic<State> state;

    Body body;
    void* context;
    char* rooms; ///< one for each thread
    std::uint64_t room_size;
    std::uint64_t end;   ///< of all ranges
    std::uint64_t piece; ///< the iterations that a thread takes at a time
    /// Each thread begins with a range of its own, whose data its cache may still hold, and then helps the
    /// others.
    struct alignas(cache_line) Range {
        std::atomic<std::uint64_t> next;
        std::uint64_t end;
    } ranges[most_ranges];
    int (*helper_number)();
};

/// The end of the process's private scratch memory. Counters lie before it.
struct Scratch {
    Lane lanes[HALO_LANES]; ///< a module has one trial at a time
    std::atomic<std::uint64_t> pairs_begun;
    /// The last that each section's harness has seen. The child of a fork keeps to these.
    std::atomic<std::uint64_t> incumbents[max_sections];
    std::atomic<std::uint64_t> announced; ///< the last DebuggerEntry that debuggers were told of
    std::atomic<bool> announcing;
    Team team;
    /// halod sets this. It reads 0 in the child of a fork.
    alignas(least_page_size) std::atomic<std::uint8_t> attached;
    char rest_of_page[largest_page_size - 1];
};

/// Memory after the Ring, which a process shares with its children and with halod. An image counts here, so
/// what a child has counted outlives it. Counters follow, up to the end of the region.
struct Pool {
    static constexpr unsigned markers = 48;

    /// halod sets this for one turn of an experiment. The process clears it once the credits are spent, and
    /// then closes each gate that leads to the experiment as it meets it. So a turn ends without halod.
    alignas(cache_line) std::uint8_t running;
    std::uint8_t met_other_mode; ///< of floating point, in code that computes with floats
    alignas(cache_line) std::int64_t credits;
    /// The calls of a few functions, which measure the work done: in the original code, and in the image.
    alignas(cache_line) std::uint64_t marks[2][markers];
};

/// Leads from a pointer to a function to the door of its copy.
struct DirectoryEntry {
    static constexpr unsigned bits = 12;
    static constexpr std::uint32_t factor = 0x9e3779b1;
    static constexpr std::uint32_t place_of(std::uint32_t function) {
        return function * factor >> (32 - bits);
    }

    std::uint32_t function; ///< its address in the file
    std::int32_t door;      ///< from the start of the directory
};

/// The pages of stack on which a door has been passed. An entry holds twice its page's number, and one more
/// if the page is deep. Threads race for the entries, and a lost one is only judged again.
struct StackPages {
    static constexpr unsigned bits = 12;
    static constexpr std::uint32_t factor = 0x4f1bbcdd;

    std::uint32_t entries[1 << bits];
};

/// A value profile is a count of misses and then, for each way, a value and its count.
inline constexpr unsigned value_ways = 4;
inline constexpr unsigned target_ways = 24;
inline constexpr std::size_t words_of_values = 1 + std::size_t{2} * value_ways;
inline constexpr std::size_t words_of_targets = 1 + std::size_t{2} * target_ways;

} // namespace halo::abi
