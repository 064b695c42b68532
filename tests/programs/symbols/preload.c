#include <stdint.h>

const uint64_t preloaded_table[4] = {2, 3, 5, 7};

uint64_t preloaded(uint64_t seed) {
    return seed * 11;
}
