// The code that measures versions inside a process. It is built to bitcode; the worker wraps it around a
// section's root, and halod puts it into the arena. Like the runtime, it must be safe in a signal handler.

#include "shim/abi/arena.hpp"
#include "shim/abi/file.hpp"
#include "shim/runtime/syscall.hpp"

#include <algorithm>
#include <ctime>

using namespace halo::abi;

extern "C" {

// halod binds these when it places the image.
extern const ArenaHeader halo_arena;
extern const Orders halo_orders;
extern Ring halo_ring;
extern Scratch halo_scratch;

struct Call {
    std::uint64_t target;
    Lane* lane; ///< to be passed to halo_end(), unless it is null
};
}

namespace {

constexpr auto relaxed = std::memory_order_relaxed;

std::uint64_t ticks() {
    __builtin_ia32_lfence();
    return __builtin_ia32_rdtsc();
}

std::uint64_t to_ticks(std::uint64_t ns) {
    return ns * halo_arena.ticks_per_us / 1024 / 1000;
}

/// Time that a thread spends off its CPU must not count. Reading its CPU clock costs a system call, so that
/// is done only around stretches longer than this.
std::uint64_t long_stretch() {
    return halo_arena.ticks_per_us * 100 / 1024;
}

std::uint64_t thread_cpu_ns() {
    timespec time{};
    halo::system_call(SYS_clock_gettime, CLOCK_THREAD_CPUTIME_ID, &time);
    return time.tv_sec * 1'000'000'000 + time.tv_nsec;
}

/// Tells the unwinders of every image in the arena. False if another call is still at it.
bool register_frames() {
    const std::uint32_t count = halo_arena.frame_count.load(std::memory_order_acquire);
    for (unsigned unwinder = 0; unwinder < max_unwinders; ++unwinder) {
        const std::uint64_t function = halo_arena.register_frame[unwinder].load(relaxed);
        auto& registered = halo_scratch.frames_registered[unwinder];
        if (function == 0 || registered.load(std::memory_order_acquire) >= count)
            continue;
        if (halo_scratch.registering.exchange(true, std::memory_order_acquire))
            return false;
        for (std::uint32_t i = registered.load(relaxed); i < count; ++i) {
            reinterpret_cast<void (*)(std::uint64_t, void*)>(function)(
                halo_arena.frames[i], halo_scratch.unwinder_objects[unwinder][i]);
            registered.store(i + 1, std::memory_order_release);
        }
        halo_scratch.registering.store(false, std::memory_order_release);
    }
    return true;
}

std::uint64_t mix(std::uint64_t value) {
    return value * 0x9e3779b97f4a7c15;
}

/// This thread's lane, or null if another thread has it for this trial.
Lane* claim_lane(std::uint32_t epoch) {
    const auto self = reinterpret_cast<std::uint64_t>(__builtin_thread_pointer());
    Lane& lane = halo_scratch.lanes[halo_orders.section][(mix(self) >> 32) % lane_count];
    std::uint64_t owner = lane.owner.load(relaxed);
    if (lane.pair.epoch == epoch && owner == self)
        return &lane;
    const bool taken = lane.pair.epoch == epoch && (lane.calls_left != 0 || lane.frame != 0);
    if (taken || !lane.owner.compare_exchange_strong(owner, self, relaxed))
        return nullptr;
    lane.frame = 0;
    lane.calls_left = 0;
    lane.pair.epoch = epoch;
    return &lane;
}

void start_pair(Lane& lane) {
    auto& credits = halo_ring.credits[halo_orders.section];
    if (credits.load(relaxed) <= 0 || credits.fetch_sub(1, relaxed) <= 0)
        return;
    lane.arm = mix(ticks()) >> 63;
    lane.pair = {.epoch = lane.pair.epoch, .first_arm = lane.arm};
    lane.calls_left = halo_orders.block_calls.load(relaxed);
}

} // namespace

extern "C" {

/// Chooses the version for one call of the root.
[[gnu::noinline]] Call halo_begin() {
    const std::uint32_t epoch = halo_orders.epoch.load(std::memory_order_acquire);
    Lane* lane = epoch != 0 && halo_scratch.attached ? claim_lane(epoch) : nullptr;
    // A frame that an exception or a longjmp abandoned is no longer above this one.
    const auto frame = reinterpret_cast<std::uint64_t>(__builtin_frame_address(0));
    const bool outermost = lane && frame >= lane->frame;
    if (outermost && lane->calls_left == 0)
        start_pair(*lane);

    const bool racing = lane && lane->calls_left != 0;
    const std::uint64_t target =
        (racing ? halo_orders.arms[lane->arm & 1] : halo_orders.incumbent).load(std::memory_order_acquire);
    if (!register_frames())
        return {halo_orders.original.load(relaxed), nullptr};
    if (!outermost) {
        if (racing)
            ++lane->pair.nested_calls[lane->arm & 1];
        return {target, nullptr};
    }

    lane->frame = frame;
    if (racing) {
        lane->started = ticks();
        if (lane->started - lane->checked > long_stretch()) {
            lane->cpu_ns = thread_cpu_ns();
            lane->started = lane->checked = ticks();
        }
    }
    return {target, lane};
}

[[gnu::noinline]] void halo_end(Lane* lane) {
    const bool timed = lane->frame != 0 && lane->calls_left != 0 && halo_scratch.attached;
    lane->frame = 0;
    if (!timed)
        return;
    std::uint64_t elapsed = ticks() - lane->started;
    if (elapsed > long_stretch())
        elapsed = std::min(elapsed, to_ticks(thread_cpu_ns() - lane->cpu_ns));
    lane->pair.ticks[lane->arm & 1] += elapsed;
    if (--lane->calls_left != 0)
        return;
    if (lane->arm == lane->pair.first_arm) {
        lane->arm ^= 1;
        lane->calls_left = halo_orders.block_calls.load(relaxed);
    } else {
        halo_ring.push(lane->pair);
    }
}

/// The entry of a loop. Iterations that are left to the original code are timed where they run.
LoopOutcome halo_loop(LoopControl* state, std::int64_t chunk) {
    const auto [target, lane] = halo_begin();
    const LoopOutcome outcome = reinterpret_cast<LoopOutcome (*)(LoopControl*)>(target)(state);
    constexpr auto finish = [](void* timed) { halo_end(static_cast<Lane*>(timed)); };
    if (outcome == NotRun)
        *state = {chunk, lane ? +finish : nullptr, lane};
    else if (lane)
        halo_end(lane);
    return outcome;
}

/// Counts one value in a profile of `ways` values. The first values to arrive keep their ways.
[[gnu::noinline]] void halo_count_value(std::uint64_t* profile, std::uint64_t value, unsigned ways) {
    for (std::uint64_t* way = profile + 1; way != profile + 1 + 2 * ways; way += 2) {
        if (way[1] == 0)
            way[0] = value;
        if (way[0] == value) {
            ++way[1];
            return;
        }
    }
    ++profile[0];
}
}
