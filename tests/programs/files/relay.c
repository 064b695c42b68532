#include "files.h"

uint64_t relay(uint64_t seed) {
    const uint64_t sum = churn(1, seed);
    return sum + hook(seed);
}
