#include "symbols.hpp"

extern "C" {

uint64_t copied;
uint64_t (*library_sees)(uint64_t);
const uint64_t preloaded_table[4] = {1, 2, 3, 4};

uint64_t first_version(uint64_t seed) {
    return seed * 3;
}

uint64_t second_version(uint64_t seed) {
    return seed * 5;
}

asm(".symver first_version, versioned@ONE\n.symver second_version, versioned@@TWO");

static uint64_t times_seven(uint64_t seed) {
    return seed * 7;
}

auto* choose() {
    return times_seven;
}

[[gnu::ifunc("choose")]] uint64_t chosen(uint64_t seed);

// Being weak, it is not assumed to be the definition that runs.
[[gnu::weak]] uint64_t preloaded(uint64_t seed) {
    return seed;
}

uint64_t library(int question) {
    const uint64_t value = churn(1, question);
    shared_static() += value;
    copied += value >> 8;
    library_sees = chosen;
    if (question % 32 == 1) {
        Derived thrown;
        thrown.value = value;
        throw thrown;
    }
    return preloaded(value) + chosen(value) + versioned(value) + preloaded_table[question % 4];
}
}

Base& made_by_library() {
    static Derived made;
    return made;
}
