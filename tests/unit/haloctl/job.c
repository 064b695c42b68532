// Usage: job MILLISECONDS DIVISOR
// Works for that much CPU time, and then says whether its last call ran "new" code or the "original".

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

extern char etext[], __executable_start[];

uint64_t divisor;
static const char* volatile caller;

static void note_caller(void) {
    caller = __builtin_return_address(0);
}

// No optimizer can see through this, so the call stays.
static void (*volatile witness)(void) = note_caller;

__attribute__((noinline)) uint64_t share_out(uint64_t seed) {
    uint64_t sum = 0;
    for (int i = 0; i < 20000; ++i) {
        seed += 0x9e3779b97f4a7c15;
        sum += seed / divisor;
    }
    witness();
    return sum;
}

// Left unoptimized, its loop cannot become a second section.
__attribute__((optnone, noinline)) int main(int argc, char** argv) {
    if (argc != 3)
        return 2;
    const long end = strtol(argv[1], NULL, 10) * (CLOCKS_PER_SEC / 1000);
    divisor = strtoull(argv[2], NULL, 10);
    volatile uint64_t seed = 1;
    const uint64_t expected = share_out(seed);
    while (clock() < end)
        if (share_out(seed) != expected)
            return 1;
    const uintptr_t site = (uintptr_t)caller;
    puts(site >= (uintptr_t)__executable_start && site < (uintptr_t)etext ? "original" : "new");
}
