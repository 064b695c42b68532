// The code that measures versions inside a process. It is built to bitcode; the worker wraps it around a
// section's root, and halod puts it into the arena.
//
// It makes no system call and calls no library, so it is safe in a signal handler, and under a seccomp filter
// that arrives at any moment. halod learns from the kernel how long a timed call was off its CPU. Only
// halo_share() is different, and only a policy that asks for threads has any use for that.

#include "shim/abi/arena.hpp"
#include "shim/abi/file.hpp"
#include "shim/arena/debugger.hpp"
#include "shim/arena/team.hpp"

using halo::ticks;
using namespace halo::abi;

extern "C" {

// halod binds these when it places the image.
extern const ArenaHeader halo_arena;
extern const Orders halo_orders;
extern Ring halo_ring;
extern Scratch halo_scratch;
extern const Mailbox halo_mailbox;

struct Call {
    std::uint64_t target;
    Lane* lane; ///< to be passed to halo_end(), unless it is null
};
}

namespace {

constexpr auto relaxed = std::memory_order_relaxed;

/// False in the child of a fork, since the orders and the ring are its parent's.
bool is_attached() {
    return halo_scratch.attached.load(std::memory_order_acquire);
}

/// Also true in the child of a fork, until that is asked to attach for itself.
bool has_this_arena() {
    for (unsigned at = 0; at < token_size; ++at)
        if (__atomic_load_n(&halo_mailbox.request.token[at], __ATOMIC_RELAXED) != halo_arena.start.token[at])
            return false;
    return true;
}

bool may_race() {
    return is_attached() && !__atomic_load_n(&halo_mailbox.lacks_clock, __ATOMIC_RELAXED);
}

/// This thread's lane, or null if another thread has it for this trial.
Lane* claim_lane(std::uint32_t epoch) {
    const auto self = reinterpret_cast<std::uint64_t>(__builtin_thread_pointer());
    Lane& lane = halo_scratch.lanes[halo_lane_of(self)];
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
    lane.arm = ticks() * 0x9e3779b97f4a7c15 >> 63;
    lane.pair = {.epoch = lane.pair.epoch,
                 .first_arm = lane.arm,
                 .number = 2 + halo_scratch.pairs_begun.fetch_add(2, relaxed)};
    lane.calls_left = halo_orders.block_calls.load(relaxed);
}

/// What the child of a fork runs. Its parent's later code may lie where it has an arena of its own.
std::uint64_t inherited_version() {
    const std::uint64_t incumbent = halo_scratch.incumbents[halo_orders.section].load(relaxed);
    return incumbent ? incumbent : halo_orders.original.load(relaxed);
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

    const bool on_trial = lane && lane->calls_left != 0;
    const std::uint64_t incumbent = halo_orders.incumbent.load(std::memory_order_acquire);
    const std::uint64_t target =
        on_trial ? halo_orders.arms[lane->arm & 1].load(std::memory_order_acquire) : incumbent;
    // This comes after the orders were read, since a signal handler may fork at any point.
    if (!is_attached())
        return {inherited_version(), nullptr};
    if (auto& seen = halo_scratch.incumbents[halo_orders.section]; seen.load(relaxed) != incumbent)
        seen.store(incumbent, relaxed);
    halo::announce_images(halo_arena, halo_scratch, is_attached);
    if (!outermost) {
        if (on_trial)
            ++lane->pair.nested_calls[lane->arm & 1];
        return {target, nullptr};
    }

    lane->frame = frame;
    if (on_trial) {
        lane->block.store(lane->pair.number + (lane->arm & 1), relaxed);
        lane->started = ticks();
    }
    return {target, lane};
}

[[gnu::noinline]] void halo_end(Lane* lane) {
    // The lane may have gone on to another trial during the call.
    if (lane->pair.epoch != halo_orders.epoch.load(relaxed))
        return;
    const bool timed = lane->frame != 0 && lane->calls_left != 0 && may_race();
    lane->frame = 0;
    const std::uint64_t elapsed = timed ? ticks() - lane->started : 0;
    lane->block.store(0, relaxed);
    if (!timed)
        return;
    lane->pair.ticks[lane->arm & 1] += elapsed;
    // A lane is marked for a little longer than its call is timed, and an absence in those margins must not
    // be taken off the time of short calls.
    if (elapsed > halo::ticks_of_slow_call())
        lane->pair.slow_ticks[lane->arm & 1] += elapsed;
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

/// Enters a page of stack, and returns whether it is deep: whether several of those just above it have met a
/// door too. The first call of every image comes here, so this is also where debuggers learn of it.
[[gnu::noinline]] bool halo_judge_page(std::uint32_t key, StackPages& pages) {
    constexpr unsigned pages_searched = 64;
    constexpr unsigned most_shallow_pages = 8;
    const auto entry = [&](std::uint32_t of) {
        return &pages.entries[of * StackPages::factor >> (32 - StackPages::bits)];
    };
    unsigned found = 0;
    for (std::uint32_t above = key + 2; above != key + 2 + 2 * pages_searched; above += 2)
        found += (__atomic_load_n(entry(above), __ATOMIC_RELAXED) & ~1U) == above;
    const bool is_deep = found >= most_shallow_pages;
    __atomic_store_n(entry(key), key | is_deep, __ATOMIC_RELAXED);
    halo::announce_images(halo_arena, halo_scratch, has_this_arena);
    return is_deep;
}

/// Runs `count` iterations of a loop, on several threads if that pays. Each has about `work` instructions, or
/// 0 if they may depend on each other. A thread needs `room` bytes for scratch arrays.
void halo_share(Team::Body body, void* context, std::uint64_t count, std::uint64_t work, std::uint64_t room) {
    constexpr std::uint64_t least_work = 1 << 20;
    // Signals wait for the end of a slice, which takes some tens of milliseconds.
    constexpr std::uint64_t work_of_slice = 1 << 28;
    constexpr std::uint64_t least_for_thread = 32;
    const auto leader = [](void*) -> void* {
        halo::team::lead(halo_arena, halo_scratch.team);
        return nullptr;
    };
    std::uint64_t done = 0;
    for (const unsigned most = halo_arena.most_threads.load(std::memory_order_acquire);
         most > 1 && count - done > 1 && work > least_work / (count - done);) {
        halo::team::Hold hold(halo_scratch.team);
        if (!hold.muster(halo_arena, most, leader) || !hold.make_rooms(room))
            break;
        const std::uint64_t slice =
            std::max(std::bit_floor(work_of_slice / work), least_for_thread * halo_scratch.team.size);
        const std::uint64_t end = count - done > 2 * slice ? done + slice : count;
        hold.run(body, context, done, end);
        done = end;
    }
    if (done != count)
        body(context, done, count, nullptr);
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
