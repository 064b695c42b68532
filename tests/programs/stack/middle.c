#include "../subject.h"

APART static uint64_t inner(uint64_t seed) {
    return churn(0, seed) ^ seed; // in inner
}

uint64_t middle(uint64_t seed) {
    return inner(seed * 3) % 1021; // in middle
}
