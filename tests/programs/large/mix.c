#include "large.h"

uint64_t mix(uint64_t value) {
    return (value ^ value >> 29) * 0xbf58476d1ce4e5b9;
}
