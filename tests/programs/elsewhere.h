#pragma once

// Small functions that the compiler cannot see into from another file, and that new code inlines.

#include "subject.h"

extern int ready;
extern __thread uint64_t thread_name;

int is_ready(void);
void count_up(uint64_t* count, uint64_t step);
uint64_t name_of_thread(void);
int error_of_thread(void);
/// Calls two functions that have the same machine code, from different IR.
uint64_t weigh(uint64_t seed);
/// Reads a variable as `const` that the program defines without.
uint64_t read_level(void);
void flip_sign(uint64_t* bits);
/// Has a large frame.
uint64_t leaf(uint64_t seed);
