#pragma once

#include "../subject.h"

uint64_t left(uint64_t seed);
uint64_t right(uint64_t seed);
uint64_t overridden(uint64_t seed);
uint64_t twin_of_left(uint64_t seed);
uint64_t twin_of_right(uint64_t seed);

EXPORTED uint64_t library(uint64_t seed);
/// The program defines this too, and its definition wins.
EXPORTED uint64_t hook(uint64_t seed);

extern const int table[4];
extern __thread uint64_t shared_local;
EXPORTED extern __thread uint64_t library_local;
EXPORTED extern uint64_t library_global;

/// Addresses as the original code sees them.
struct Addresses {
    uint64_t (*function)(uint64_t);
    uint64_t (*library_function)(uint64_t);
    const int* constant;
    uint64_t* thread_local_variable;
};
EXPORTED extern struct Addresses addresses;
