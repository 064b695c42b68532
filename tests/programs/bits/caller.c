// Calls a library in the default mode, then rounding up, then flushing to zero.

#include "../subject.h"

#include <xmmintrin.h>

uint64_t share_out(int question);

int main(void) {
    const unsigned usual = _mm_getcsr();
    const unsigned modes[PHASES] = {usual, usual | _MM_ROUND_UP, usual | _MM_FLUSH_ZERO_ON};
    for (int question; (question = ask()) >= 0;) {
        _mm_setcsr(modes[question / ROUND]);
        answer(question, share_out(question));
    }
}
