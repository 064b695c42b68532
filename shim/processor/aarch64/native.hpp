#pragma once

#include <sys/syscall.h>

#include <cstdint>

namespace halo {

inline constexpr unsigned largest_page_size = 64 << 10;
inline constexpr int guarded_code = 0x10; // PROT_BTI

template <typename A = long, typename B = long, typename C = long>
[[gnu::always_inline]] inline long system_call(long number, A a = 0, B b = 0, C c = 0, long d = 0, long e = 0,
                                               long f = 0) {
    register long x8 asm("x8") = number;
    register long x0 asm("x0") = (long)a;
    register long x1 asm("x1") = (long)b;
    register long x2 asm("x2") = (long)c;
    register long x3 asm("x3") = d;
    register long x4 asm("x4") = e;
    register long x5 asm("x5") = f;
    asm volatile("svc #0" : "+r"(x0) : "r"(x8), "r"(x1), "r"(x2), "r"(x3), "r"(x4), "r"(x5) : "memory");
    return x0;
}

inline constexpr struct {
    const char* name = "ppoll";
    long number = SYS_ppoll;
} polling;

/// For less than a second.
inline long poll_one(void* descriptor, long nanoseconds) {
    long longest[2];
    longest[0] = 0;
    longest[1] = nanoseconds;
    return system_call(SYS_ppoll, descriptor, 1, longest);
}

template <void (*body)()>
long clone_into(long flags, void* stack_end) {
    register long x8 asm("x8") = SYS_clone;
    register long x0 asm("x0") = flags;
    register void* x1 asm("x1") = stack_end;
    asm volatile("svc #0\n"
                 "cbnz x0, 1f\n"
                 "bl %[body]\n"
                 "1:"
                 : "+r"(x0)
                 : "r"(x8), "r"(x1), [body] "S"(body)
                 : "memory");
    return x0;
}

inline void copy(void* to, const void* from, unsigned long size) {
    for (unsigned long at = 0; at < size; ++at)
        static_cast<volatile char*>(to)[at] = static_cast<const char*>(from)[at];
}

/// `yield` takes no time on most cores, so spins could not be counted for time.
inline void spin_once() {
    asm volatile("isb" ::: "memory");
}

/// Without the barrier, the counter may be read ahead of earlier instructions.
inline std::uint64_t ticks() {
    std::uint64_t count = 0;
    asm volatile("isb\nmrs %0, cntvct_el0" : "=r"(count) : : "memory");
    return count;
}

inline std::uint64_t ticks_of_slow_call() {
    std::uint64_t frequency = 0;
    asm("mrs %0, cntfrq_el0" : "=r"(frequency));
    return frequency / 50'000;
}

} // namespace halo
