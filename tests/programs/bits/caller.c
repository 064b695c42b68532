// Calls a library in the default mode, then rounding up, then flushing to zero.

#include "../modes.h"
#include "../subject.h"

uint64_t share_out(int question);

int main(void) {
    const unsigned modes[PHASES] = {0, MODE_ROUND_UP, MODE_FLUSH_TO_ZERO};
    for (int question; (question = ask()) >= 0;) {
        set_mode(modes[question / ROUND]);
        answer(question, share_out(question));
    }
}
