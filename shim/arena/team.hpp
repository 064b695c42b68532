#pragma once

#include "shim/abi/arena.hpp"
#include "shim/processor/native.hpp"

#include <dlfcn.h>
#include <linux/futex.h>
#include <pthread.h>

#include <algorithm>
#include <bit>
#include <cerrno>
#include <csignal>
#include <iterator>
#include <sys/mman.h>

/// The threads that help one of the program's with a loop.
///
/// The program's thread never enters OpenMP, whose state would not survive a fork, and which the program may
/// use itself. It starts a *leader*, which loads libgomp and is the master of the other helpers. They all end
/// when they have had nothing to do for a second.
namespace halo::team {

using abi::Team;

/// As the kernel has it: bit 0 is signal 1.
using Signals = std::uint64_t;

constexpr Signals bit_of(int signal) {
    return Signals{1} << (signal - 1);
}

inline constexpr Signals faults = bit_of(SIGSEGV) | bit_of(SIGBUS) | bit_of(SIGFPE);
/// glibc needs two signals to reach every thread, or setuid() would never return.
inline constexpr Signals blockable = ~(bit_of(__SIGRTMIN) | bit_of(__SIGRTMIN + 1));
inline constexpr timespec longest_idleness{.tv_sec = 1};
/// The thread that waits may hold the loader's lock.
inline constexpr timespec longest_start{.tv_nsec = 100'000'000};
/// Some tens of microseconds, which is what sleeping and waking would take.
inline constexpr unsigned spins = 2000;
inline constexpr unsigned most_threads = 256;

template <typename Function>
Function* find(const abi::ArenaHeader& arena, const char* name, void* library = RTLD_DEFAULT) {
    return reinterpret_cast<Function*>(reinterpret_cast<decltype(&dlsym)>(arena.dlsym)(library, name));
}

/// Returns the state once it is another, or once the time is up.
inline Team::State wait_while(Team& team, Team::State state, const timespec* longest = nullptr) {
    for (unsigned spin = 0;; ++spin) {
        if (const Team::State now = team.state.load(std::memory_order_acquire); now != state)
            return now;
        if (spin < spins)
            spin_once();
        else if (system_call(SYS_futex, &team.state, FUTEX_WAIT_PRIVATE, state,
                             reinterpret_cast<long>(longest)) == -ETIMEDOUT)
            return state;
    }
}

inline bool change(Team& team, Team::State from, Team::State to) {
    if (!team.state.compare_exchange_strong(from, to, std::memory_order_acq_rel))
        return false;
    system_call(SYS_futex, &team.state, FUTEX_WAKE_PRIVATE, INT32_MAX);
    return true;
}

inline void take_pieces(Team& team, unsigned thread) {
    const unsigned ranges = std::min(team.size, Team::most_ranges);
    for (unsigned turn = 0; turn < ranges; ++turn) {
        auto& [next, end] = team.ranges[(thread + turn) % ranges];
        for (std::uint64_t first; (first = next.fetch_add(team.piece, std::memory_order_relaxed)) < end;) {
            const std::uint64_t until = std::min(first + team.piece, end);
            team.body(team.context, first, until,
                      until == team.end ? nullptr : team.rooms + thread * team.room_size);
        }
    }
}

inline void help(void* shared) {
    Team& team = *static_cast<Team*>(shared);
    take_pieces(team, 1 + team.helper_number());
}

struct Rehearsal {
    std::atomic<std::uint32_t> is_over; ///< a futex
    std::atomic<unsigned> arrived;
    long threads[most_threads];
};

/// libgomp ends the process if it cannot start a thread, so this tries whether there is room for them.
inline bool can_start(const abi::ArenaHeader& arena, unsigned count) {
    Rehearsal rehearsal;
    rehearsal.is_over = rehearsal.arrived = 0;
    const auto stand_in = [](void* shared) -> void* {
        auto& rehearsal = *static_cast<Rehearsal*>(shared);
        rehearsal.threads[rehearsal.arrived++] = system_call(SYS_gettid);
        while (!rehearsal.is_over)
            system_call(SYS_futex, &rehearsal.is_over, FUTEX_WAIT_PRIVATE, 0);
        return nullptr;
    };
    pthread_t threads[most_threads];
    unsigned started = 0;
    while (started < count && find<decltype(pthread_create)>(arena, "pthread_create")(
                                  &threads[started], nullptr, stand_in, &rehearsal) == 0)
        ++started;
    rehearsal.is_over = 1;
    system_call(SYS_futex, &rehearsal.is_over, FUTEX_WAKE_PRIVATE, INT32_MAX);
    for (unsigned index = 0; index < started; ++index)
        find<decltype(pthread_join)>(arena, "pthread_join")(threads[index], nullptr);
    // A thread counts against the limits for a moment after it has been joined.
    for (unsigned index = 0; index < started; ++index)
        while (system_call(SYS_tgkill, system_call(SYS_getpid), rehearsal.threads[index], 0) == 0)
            system_call(SYS_sched_yield);
    return started == count;
}

inline void lead(const abi::ArenaHeader& arena, Team& team) {
    using Parallel = void(void (*)(void*), void*, unsigned threads, unsigned flags);
    void* library = find<decltype(dlopen)>(arena, "dlopen")("libgomp.so.1", RTLD_NOW | RTLD_LOCAL);
    Parallel* parallel = library ? find<Parallel>(arena, "GOMP_parallel", library) : nullptr;
    const unsigned helpers = team.size - 1;
    if (!parallel || !can_start(arena, helpers - 1)) {
        change(team, Team::Starting, Team::Hopeless);
        return;
    }
    team.helper_number = find<int()>(arena, "omp_get_thread_num", library);
    parallel([](void*) {}, nullptr, helpers, 0);
    change(team, Team::Starting, Team::Idle);
    while (wait_while(team, Team::Idle, &longest_idleness) != Team::Idle ||
           !change(team, Team::Idle, Team::Absent)) {
        if (change(team, Team::Called, Team::Working)) {
            parallel(help, &team, helpers, 0);
            change(team, Team::Working, Team::Idle);
        }
    }
}

inline bool has_handler(Signals signals) {
    for (int signal = 1; signal < NSIG; ++signal) {
        std::uintptr_t action[4]; // The kernel's form begins with the handler.
        if ((signals & bit_of(signal)) &&
            system_call(SYS_rt_sigaction, signal, 0, action, sizeof signals) == 0 &&
            action[0] > reinterpret_cast<std::uintptr_t>(SIG_IGN))
            return true;
    }
    return false;
}

/// The leader inherits this thread's affinity and blocked signals, and so never runs a handler.
inline void start(const abi::ArenaHeader& arena, Team& team, void* (*leader)(void*)) {
    int& error = *find<int*()>(arena, "__errno_location")();
    const int earlier_error = error;
    team.state.store(Team::Starting, std::memory_order_relaxed);
    pthread_t thread;
    if (find<decltype(pthread_create)>(arena, "pthread_create")(&thread, nullptr, leader, nullptr) == 0)
        find<decltype(pthread_detach)>(arena, "pthread_detach")(thread);
    else
        change(team, Team::Starting, Team::Hopeless);
    error = earlier_error;
    // A fork must not come while the leader loads a library.
    wait_while(team, Team::Starting, &longest_start);
}

/// One thread's use of the team. No handler runs in that thread meanwhile, so none sees a loop half done out
/// of order, or leaves it to the helpers by longjmp.
class Hold {
public:
    explicit Hold(Team& team) : team_(team), process_(static_cast<std::int32_t>(system_call(SYS_getpid))) {
        const Signals all = blockable;
        system_call(SYS_rt_sigprocmask, SIG_BLOCK, &all, &blocked_, sizeof all);
        is_held_ = team.holder.exchange(process_, std::memory_order_acquire) != process_;
        if (is_held_ && team.process != process_) {
            team.process = process_;
            team.state.store(Team::Absent, std::memory_order_relaxed);
        }
    }
    Hold(const Hold&) = delete;
    ~Hold() {
        if (mapped_ != 0)
            system_call(SYS_munmap, team_.rooms, mapped_);
        if (is_held_)
            team_.holder.store(0, std::memory_order_release);
        system_call(SYS_rt_sigprocmask, SIG_SETMASK, &blocked_, 0, sizeof blocked_);
    }

    /// Whether the team is there and fits this thread. One that does not fit ends for lack of work.
    bool muster(const abi::ArenaHeader& arena, unsigned most, void* (*leader)(void*)) {
        decltype(team_.affinity) affinity{};
        // A handler of faults may expect to run in the thread that it knows.
        if (!is_held_ || has_handler(faults) ||
            system_call(SYS_sched_getaffinity, 0, sizeof affinity, affinity) < 0)
            return false;
        const bool is_absent = team_.state.load(std::memory_order_acquire) == Team::Absent;
        unsigned cpus = 0;
        bool fits = true;
        for (std::size_t word = 0; word < std::size(affinity); ++word) {
            cpus += __builtin_popcountll(affinity[word]);
            if (is_absent)
                team_.affinity[word] = affinity[word];
            fits &= team_.affinity[word] == affinity[word];
        }
        const unsigned size = std::min({cpus, most, most_threads});
        // A handler runs with its signal blocked, and must not start a thread.
        if (is_absent && size > 1 && !has_handler(blocked_)) {
            team_.size = size;
            start(arena, team_, leader);
        }
        return fits && team_.size == size && team_.state.load(std::memory_order_acquire) == Team::Idle;
    }

    /// Whether each thread has been given so many bytes, at the start of a page.
    bool make_rooms(std::uint64_t size) {
        team_.room_size = (size + abi::least_page_size - 1) & -std::uint64_t{abi::least_page_size};
        mapped_ = team_.room_size * team_.size;
        const long rooms = mapped_ == 0 ? 0
                                        : system_call(SYS_mmap, 0, mapped_, PROT_READ | PROT_WRITE,
                                                      MAP_PRIVATE | MAP_ANONYMOUS, -1);
        team_.rooms = reinterpret_cast<char*>(rooms);
        mapped_ = rooms < 0 ? 0 : mapped_;
        return rooms >= 0;
    }

    void run(Team::Body body, void* context, std::uint64_t first, std::uint64_t end) {
        // Large pieces suit vectors and tiles, and many let a thread that is held up do less.
        constexpr std::uint64_t least_piece = 32;
        constexpr std::uint64_t pieces_for_each = 4;
        const std::uint64_t share = (end - first + team_.size - 1) / team_.size;
        team_.piece = std::min(share, std::max(std::bit_floor(share / pieces_for_each), least_piece));
        team_.body = body;
        team_.context = context;
        team_.end = end;
        const unsigned ranges = std::min(team_.size, Team::most_ranges);
        const std::uint64_t length = ((end - first - 1) / team_.piece + ranges) / ranges * team_.piece;
        for (unsigned range = 0; range < ranges; ++range) {
            team_.ranges[range].next.store(first + range * length, std::memory_order_relaxed);
            team_.ranges[range].end = std::min(first + (range + 1) * length, end);
        }
        change(team_, Team::Idle, Team::Called);
        take_pieces(team_, 0);
        // Helpers that have not begun are not waited for.
        if (Team::State called = Team::Called;
            !team_.state.compare_exchange_strong(called, Team::Idle, std::memory_order_acq_rel))
            wait_while(team_, Team::Working);
    }

private:
    Team& team_;
    std::int32_t process_;
    Signals blocked_ = 0;
    std::uint64_t mapped_ = 0;
    bool is_held_;
};

} // namespace halo::team
