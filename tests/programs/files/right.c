#include "files.h"

static uint64_t state;
uint64_t* volatile right_state = &state;

uint64_t overridden(uint64_t seed) {
    return seed * 3;
}

APART static uint64_t step(uint64_t seed) {
    static uint64_t calls;
    static __thread uint64_t calls_in_thread;
    state = ~seed;
    return churn(2, seed) - *right_state + (++calls == ++calls_in_thread);
}

APART uint64_t twin_of_right(uint64_t seed) {
    return seed * 77 + 1;
}

uint64_t right(uint64_t seed) {
    const unsigned same = (addresses.function == left) | (addresses.library_function == library) << 1 |
                          (addresses.constant == table) << 2 |
                          (addresses.thread_local_variable == &shared_local) << 3;
    return step(seed) + twin_of_right(seed) + table[seed % 4] + same;
}
