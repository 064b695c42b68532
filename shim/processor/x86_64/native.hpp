#pragma once

#include <sys/syscall.h>

#include <cstdint>

namespace halo {

inline constexpr unsigned largest_page_size = 4096;
inline constexpr int guarded_code = 0;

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

inline constexpr struct {
    const char* name = "poll";
    long number = SYS_poll;
} polling;

inline long poll_one(void* descriptor, long nanoseconds) {
    return system_call(SYS_poll, descriptor, 1, nanoseconds / 1'000'000 + 1);
}

template <void (*body)()>
long clone_into(long flags, void* stack_end) {
    long thread = SYS_clone;
    asm volatile("syscall\n"
                 "testq %%rax, %%rax\n"
                 "jnz 1f\n"
                 "call %P[body]\n"
                 "1:"
                 : "+a"(thread)
                 : "D"(flags), "S"(stack_end), [body] "s"(body)
                 : "rcx", "r11", "memory", "cc");
    return thread;
}

inline void copy(void* to, const void* from, unsigned long size) {
    asm volatile("rep movsb" : "+D"(to), "+S"(from), "+c"(size) : : "memory");
}

inline void spin_once() {
    __builtin_ia32_pause();
}

inline std::uint64_t ticks() {
    __builtin_ia32_lfence();
    return __builtin_ia32_rdtsc();
}

inline std::uint64_t ticks_of_slow_call() {
    return 50'000;
}

} // namespace halo
