// Usage: turncoat SECONDS [TURN_AFTER]
// A kernel that gains from a run-time constant. After TURN_AFTER seconds, any new code of it takes 1.1 times
// as long as the original. It then prints when it last ran new code, in seconds since that turn, or "-" if it
// never did.

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define OPAQUE __attribute__((noinline, optnone))

extern const char __executable_start[], etext[];

uint64_t divisor;
static double began, turn = 1e9, last_new = -1, original_call;
static int is_new;

OPAQUE static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

OPAQUE static void note_caller(void) {
    const char* caller = __builtin_return_address(0);
    is_new = caller < __executable_start || caller > etext;
}

/// It is timed from inside, since a trial of a section sees nothing else.
OPAQUE static void end_call(void) {
    const double time = now() - began;
    if (!is_new && (original_call == 0 || time < 2 * original_call))
        original_call = original_call == 0 ? time : 0.99 * original_call + 0.01 * time;
    if (is_new && began > turn)
        for (last_new = began - turn; now() < began + 1.1 * original_call;)
            ;
}

__attribute__((noinline)) uint64_t work(uint64_t seed) {
    uint64_t sum = 0;
    for (int i = 0; i < 20000; ++i) {
        seed += 0x9e3779b97f4a7c15;
        sum += seed / divisor;
    }
    note_caller();
    end_call();
    return sum;
}

OPAQUE int main(int count, char** arguments) {
    const double end = now() + strtod(arguments[1], NULL);
    if (count > 2)
        turn = now() + strtod(arguments[2], NULL);
    divisor = 1000003;
    for (volatile uint64_t sum = 0; (began = now()) < end;)
        sum += work(sum);
    if (count > 2)
        last_new < 0 ? puts("-") : printf("%.2f\n", last_new);
}
