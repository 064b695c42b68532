// Sets the floating-point mode directly, as no call of libm tells Halo.
#pragma once

#ifdef __aarch64__
enum { MODE_ROUND_UP = 1 << 22, MODE_FLUSH_TO_ZERO = 1 << 24, MODE_FLUSH_ALL = MODE_FLUSH_TO_ZERO };

static inline void set_mode(unsigned long mode) {
    __builtin_arm_wsr64("fpcr", mode);
}
#else
#include <xmmintrin.h>

enum { MODE_ROUND_UP = _MM_ROUND_UP, MODE_FLUSH_TO_ZERO = _MM_FLUSH_ZERO_ON, MODE_FLUSH_ALL = 0x8040 };

static inline void set_mode(unsigned mode) {
    _mm_setcsr(_MM_MASK_MASK | mode);
}
#endif
