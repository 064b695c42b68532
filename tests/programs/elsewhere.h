#pragma once

// Small functions that the compiler cannot see into from another file, and that new code inlines.

#include "subject.h"

struct Apple {
    uint64_t weight;
};

struct Pear {
    uint64_t weight;
};

extern int ready;
extern __thread uint64_t thread_name;

int is_ready(void);
void count_up(uint64_t* count, uint64_t step);
uint64_t name_of_thread(void);
int error_of_thread(void);
/// The same machine code, from different IR.
uint64_t weigh_apple(const struct Apple* apple);
uint64_t weigh_pear(const struct Pear* pear);
/// Has a large frame.
uint64_t leaf(uint64_t seed);
