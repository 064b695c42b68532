#pragma once

// Names that the loader binds, shared by a program and its library.

#include "../subject.h"

extern "C" {
uint64_t library(int question);
uint64_t versioned(uint64_t seed);
uint64_t chosen(uint64_t seed);
/// The preloaded library defines these two as well.
uint64_t preloaded(uint64_t seed);
extern const uint64_t preloaded_table[4];
/// A program that is not position-independent has a copy of this.
extern uint64_t copied;
extern uint64_t (*library_sees)(uint64_t);
}

inline uint64_t& shared_static() {
    static uint64_t value;
    return value;
}

struct Base {
    virtual ~Base() = default;
};

struct Derived : Base {
    uint64_t value = 0;
};

Base& made_by_library();
