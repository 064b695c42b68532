#include "secrets.h"

uint64_t choose(uint64_t bit, uint64_t yes, uint64_t no) {
    return (yes & -bit) | (no & (bit - 1));
}
