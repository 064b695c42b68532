#include "elsewhere.h"

#include <errno.h>

int ready;
__thread uint64_t thread_name;

int is_ready(void) {
    return ready;
}

void count_up(uint64_t* count, uint64_t step) {
    *count += step;
}

uint64_t name_of_thread(void) {
    return thread_name;
}

int error_of_thread(void) {
    return errno;
}

struct Apple {
    uint64_t weight;
} apple, *apples[2] = {&apple, &apple};

struct Pear {
    uint64_t weight;
} pear, *pears[2] = {&pear, &pear};

// Being weak keeps them from being inlined.
__attribute__((weak)) uint64_t weigh_apple(const struct Apple* fruit) {
    return fruit->weight;
}

__attribute__((weak)) uint64_t weigh_pear(const struct Pear* fruit) {
    return fruit->weight;
}

uint64_t weigh(uint64_t seed) {
    uint64_t sum = churn(1, seed);
    for (int i = 0; i < 300; ++i) {
        apples[0]->weight = sum + i;
        pears[0]->weight = sum >> 3;
        sum += weigh_apple(apples[1]) ^ weigh_pear(pears[1]);
    }
    return sum;
}

uint64_t read_level(void) {
    extern const uint64_t level __attribute__((weak));
    return level;
}

void flip_sign(uint64_t* bits) {
    *bits ^= 1ULL << 63;
}

uint64_t leaf(uint64_t seed) {
    volatile uint64_t buffer[512];
    buffer[seed % 512] = churn(2, seed);
    return buffer[seed % 512];
}
