// Recursions that main starts, each with a loop that would get a gate in a function that does not recurse.

#include <stdint.h>

uint32_t elsewhere(uint32_t seed);
extern volatile int stop;

uint32_t direct(int depth, uint32_t seed) {
    for (uint32_t i = 0; i < seed % 5; ++i)
        seed += elsewhere(i);
    return depth ? direct(depth - 1, seed) / 3 ^ seed : seed;
}

static uint32_t there(int depth, uint32_t seed);

__attribute__((noinline)) static uint32_t back(int depth, uint32_t seed) {
    return depth ? there(depth - 1, seed) / 5 : seed;
}

__attribute__((noinline)) static uint32_t there(int depth, uint32_t seed) {
    for (uint32_t i = 0; i < seed % 5; ++i)
        seed += back(depth, i);
    return seed;
}

/// The other file may call it again.
uint32_t across(uint32_t seed) {
    while (!stop)
        seed += elsewhere(seed);
    return seed;
}

int main(int argc, char** argv) {
    return (int)(direct(argc, **argv) + there(argc, **argv) + across(argc));
}
