#include "large.h"

#include <execinfo.h>
#include <xmmintrin.h>

void round_upward(int upward) {
    _MM_SET_ROUNDING_MODE(upward ? _MM_ROUND_UP : _MM_ROUND_NEAREST);
}

/// Whether a backtrace gets as far as the C library's start.
uint64_t frames_above(void) {
    void* frames[64];
    const int count = backtrace(frames, 64);
    static void* outermost;
    if (!outermost)
        outermost = frames[count - 1];
    return frames[count - 1] == outermost;
}
