#include "files.h"

#include <unistd.h>

const int table[4] = {2, 3, 5, 7};

static uint64_t state;
uint64_t* volatile left_state = &state;

extern uint64_t absent(uint64_t seed) __attribute__((weak));

__attribute__((weak)) uint64_t overridden(uint64_t seed) {
    return seed + 1;
}

APART static uint64_t step(uint64_t seed) {
    state = seed;
    return churn(1, seed) + *left_state;
}

APART uint64_t twin_of_left(uint64_t seed) {
    return seed * 77 + 1;
}

uint64_t left(uint64_t seed) {
    shared_local = seed >> 3;
    close(-1); // sets errno
    return step(seed) + overridden(seed) + twin_of_left(seed) + (absent ? absent(seed) : 9);
}

#ifdef WITH_DEAD_CODE
uint64_t defined_nowhere(uint64_t seed);

uint64_t dead(uint64_t seed) {
    return churn(1, defined_nowhere(seed));
}
#endif
