// Work that is spread evenly over many functions. In phase 1 it also recurses deeply, and rounds upward.

#include "large.h"

#define STEP(name, site)                                                                                     \
    APART uint64_t name(uint64_t seed) {                                                                     \
        const uint64_t by = divisor;                                                                         \
        uint64_t sum = __COUNTER__;                                                                          \
        for (uint64_t i = 0; i < 100 + seed % 8; ++i)                                                        \
            sum += mix(seed + i) / by;                                                                       \
        return sum + witness(site);                                                                          \
    }
#define EIGHT(DO, name, site)                                                                                \
    DO(name##0, site)                                                                                        \
    DO(name##1, site)                                                                                        \
    DO(name##2, site)                                                                                        \
    DO(name##3, site) DO(name##4, site) DO(name##5, site) DO(name##6, site) DO(name##7, site)
#define CALLED(DO) EIGHT(DO, a, DIRECT) EIGHT(DO, b, DIRECT) EIGHT(DO, c, DIRECT)
#define LISTED(DO) EIGHT(DO, d, BY_POINTER) EIGHT(DO, e, BY_POINTER) EIGHT(DO, f, BY_POINTER)
#define CALL(name, site) sum = name(sum);
#define LIST(name, site) name,

CALLED(STEP)
LISTED(STEP)

uint64_t (*steps[])(uint64_t) = {LISTED(LIST)};

APART uint64_t thirds(uint64_t seed) {
    double sum = 0;
    for (uint64_t i = 0; i < 20 + seed % 8; ++i)
        sum += (double)(mix(seed + i) >> 40) / 3;
    return (uint64_t)(sum * 1e9) + witness(FLOATS);
}

APART uint64_t descend(unsigned depth, unsigned whole, uint64_t seed) {
    if (depth == 0)
        return witness(whole > 100 ? DEEP : SHALLOW);
    for (uint64_t i = 0; i < 1 + seed % 2; ++i)
        seed = mix(seed);
    return mix(descend(depth - 1, whole, seed) ^ seed);
}

APART uint64_t traced(uint64_t seed) {
    for (uint64_t i = 0; i < 1 + seed % 2; ++i)
        seed = mix(seed);
    return seed + (seed % 16 == 0 ? frames_above() : 0);
}

static void leave(const int* question) {
    (void)*(const volatile int*)question;
}

uint64_t work(int question) {
    // With -fexceptions, each call below may unwind to here.
    const int cleaned __attribute__((cleanup(leave))) = question;
    const int is_unusual = question / ROUND == 1;
    uint64_t sum = question;
    CALLED(CALL)
    for (unsigned step = 0; step < sizeof steps / sizeof *steps; ++step)
        sum = steps[step](sum);
    const unsigned depth = is_unusual ? 5000 : 5;
    return traced(sum) + descend(depth, depth, sum) + thirds(sum);
}
