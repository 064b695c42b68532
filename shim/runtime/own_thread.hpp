#pragma once

#include "shim/processor/native.hpp"

#include <linux/close_range.h>
#include <linux/sched.h>

namespace halo {

/// The caller sleeps until the thread has ended, and no debugger hears of it.
inline constexpr long own_thread_flags = CLONE_VM | CLONE_FS | CLONE_FILES | CLONE_SIGHAND | CLONE_THREAD |
                                         CLONE_SYSVSEM | CLONE_VFORK | CLONE_UNTRACED;

/// Runs `work` in a thread that starts with no descriptors and shares none. So what it opens reaches no fork,
/// takes no number from the program, and cannot be closed by it. Signals must be blocked.
template <long (*work)()>
long in_own_thread() {
    alignas(16) static char stack[1024];
    static long result;
    constexpr auto body = [] {
        result = system_call(SYS_close_range, 0, ~0U, CLOSE_RANGE_UNSHARE);
        if (result >= 0)
            result = work();
        system_call(SYS_exit, 0);
    };
    const long thread = clone_into<+body>(own_thread_flags, stack + sizeof stack);
    return thread < 0 ? thread : result;
}

} // namespace halo
