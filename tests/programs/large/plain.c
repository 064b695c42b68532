#include "../modes.h"
#include "large.h"

#include <execinfo.h>

void round_upward(int upward) {
    set_mode(upward ? MODE_ROUND_UP : 0);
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
