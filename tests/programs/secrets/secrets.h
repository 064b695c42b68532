#pragma once

#include "../subject.h"

/// Made-up keys. The program holds their complements, so that they lie in no file.
enum { KEY = 0x6b3d19a5, LOCKED_DIVISOR = 0x2c9277b5 };

uint64_t choose(uint64_t bit, uint64_t yes, uint64_t no);

/// These count the instructions between them, if `counts_steps` is set.
void start_counting(void);
void stop_counting(void);
extern int counts_steps;
extern volatile uint64_t steps;
