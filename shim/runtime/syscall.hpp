#pragma once

#include <sys/syscall.h>

namespace halo {

/// A system call that leaves errno alone: a failure is a negative result.
template <typename A = long, typename B = long, typename C = long>
[[gnu::always_inline]] inline long system_call(long number, A a = 0, B b = 0, C c = 0, long d = 0, long e = 0,
                                               long f = 0) {
    register long r10 asm("r10") = d;
    register long r8 asm("r8") = e;
    register long r9 asm("r9") = f;
    asm volatile("syscall"
                 : "+a"(number)
                 : "D"((long)a), "S"((long)b), "d"((long)c), "r"(r10), "r"(r8), "r"(r9)
                 : "rcx", "r11", "memory");
    return number;
}

} // namespace halo
