// The code that measures versions inside a process. It is built to bitcode; the worker wraps it around a
// section's root, and halod puts it into the arena. Like the runtime, it must be safe in a signal handler.

#include "shim/abi/arena.hpp"
#include "shim/abi/file.hpp"
#include "shim/arena/debugger.hpp"
#include "shim/runtime/blocked_signals.hpp"
#include "shim/runtime/frames.hpp"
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
extern const Confinement halo_confinement;

/// The C++ ABI's state of a thread's exceptions.
struct Exceptions {
    void* caught;
    unsigned uncaught;
};
/// The program's word for __cxa_get_globals, which is null in C.
extern Exceptions* (*const halo_exceptions)();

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

/// The child of a fork has no ring, and a filter that halod has not seen may forbid any system call.
bool may_race() {
    return __atomic_load_n(&halo_scratch.attached, __ATOMIC_RELAXED) && halo_confinement.is_vetted();
}

/// A signal handler could fork between the check and the use.
template <typename Use>
bool with_ring(Use use) {
    const halo::BlockedSignals blocked;
    return may_race() && use(halo_ring);
}

/// The unwinder holds a lock while it searches. A signal handler, or a malloc that it calls, must not ask for
/// that.
bool may_be_unwinding() {
    return halo_exceptions && halo_exceptions()->uncaught != 0;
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
    lane.idle_calls = lane.next_try = 0;
    lane.pair.epoch = epoch;
    return &lane;
}

void start_pair(Lane& lane) {
    // Asking costs system calls, so a thread that gets nothing asks ever more rarely.
    if (lane.idle_calls++ < lane.next_try)
        return;
    lane.next_try = lane.idle_calls + lane.idle_calls / 16;
    if (!with_ring([](Ring& ring) {
            auto& credits = ring.credits[halo_orders.section];
            return credits.load(relaxed) > 0 && credits.fetch_sub(1, relaxed) > 0;
        }))
        return;
    lane.idle_calls = lane.next_try = 0;
    lane.arm = mix(ticks()) >> 63;
    lane.pair = {.epoch = lane.pair.epoch, .first_arm = lane.arm};
    lane.calls_left = halo_orders.block_calls.load(relaxed);
}

} // namespace

extern "C" {

/// Chooses the version for one call of the root.
[[gnu::noinline]] Call halo_begin() {
    const std::uint32_t epoch = halo_orders.epoch.load(std::memory_order_acquire);
    Lane* lane = epoch != 0 && may_race() ? claim_lane(epoch) : nullptr;
    // A frame that an exception or a longjmp abandoned is no longer above this one.
    const auto frame = reinterpret_cast<std::uint64_t>(__builtin_frame_address(0));
    const bool outermost = lane && frame >= lane->frame;
    if (outermost && lane->calls_left == 0)
        start_pair(*lane);

    const bool racing = lane && lane->calls_left != 0;
    const std::uint64_t target =
        (racing ? halo_orders.arms[lane->arm & 1] : halo_orders.incumbent).load(std::memory_order_acquire);
    halo::announce_images(halo_arena, halo_scratch);
    if (!halo::register_frames(halo_arena, halo_scratch, may_be_unwinding))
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
    const bool timed = lane->frame != 0 && lane->calls_left != 0 && may_race();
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
        with_ring([&](Ring& ring) { return ring.push(lane->pair), true; });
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
