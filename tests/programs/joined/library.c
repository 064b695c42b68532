#include "../subject.h"

#include <unistd.h>

#ifndef STEP
#define STEP 3
#endif

static uint64_t calls;
static __thread uint64_t own_calls;
uint64_t shared_total;

uint64_t element(uint64_t index) {
    return index * STEP + 1;
}

uint64_t count_call(void) {
    ++calls;
    ++own_calls;
    ++shared_total;
    return witness(1) + 1;
}

/// Its loop earns it a gate.
uint64_t fold(uint64_t value, int rounds) {
    for (int round = 0; round < rounds; ++round)
        value = value * value >> 7 ^ round;
    return value + witness(3);
}

/// The executable names this variable of the C library too.
int move_option(int by) {
    optind += by;
    return (int)witness(2) + 1;
}

uint64_t calls_so_far(void) {
    return calls + own_calls;
}
