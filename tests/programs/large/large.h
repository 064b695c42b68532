#pragma once

#include "../subject.h"

enum { DIRECT, BY_POINTER, FLOATS, SHALLOW, DEEP };

uint64_t mix(uint64_t value);
uint64_t work(int question);
/// In plain.c, which Halo does not compile.
void round_upward(int upward);
uint64_t frames_above(void);
