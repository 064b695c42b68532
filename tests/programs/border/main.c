// Code that works because the compiler could not see into other.c. The argument picks the kinds.

#include "border.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

enum { TIMES = 100 };

/// With no result it would look like a wipe of the stack, and its caller would be declined.
APART uint64_t use_keys(int way) {
    const uint64_t nothing = witness(8);
    unsigned char key[KEY_SIZE];
    fill_key(key);
    if (way == 0)
        wipe(key, sizeof key);
    else
        wipe_by_pointer(key, sizeof key);
    return nothing;
}

APART uint64_t wipes(void) {
    uint64_t left = witness(1);
    for (int i = 0; i < TIMES; ++i) {
        left += use_keys(i % 2);
        left += key_is_left();
        unsigned char* key = malloc(KEY_SIZE);
        fill_key(key);
        wipe(key, KEY_SIZE);
        free(key);
        left += key_is_left();
    }
    return left;
}

APART uint64_t keeps_alive(void) {
    uint64_t sum = witness(2);
    for (int i = 0; i < TIMES; ++i) {
        const struct Box* box = new_box();
        const uint64_t* content = box->content;
        collect();
        sum += *content;
        keep_alive(box);
    }
    return sum;
}

/// No CPU makes ten calls in a nanosecond.
APART uint64_t delays(void) {
    const uint64_t start = nanoseconds();
    for (unsigned count = 5000; count != 0;)
        count = one_less(count);
    return (nanoseconds() - start > 500) + witness(3);
}

void store_real(float* place, float value) {
    *place = value;
}

APART uint64_t puns(uint32_t* bits, void* same) {
    uint64_t sum = witness(4);
    for (int i = 0; i < TIMES; ++i) {
        *bits = 0;
        store_as_real(same, i);
        sum += *bits;
    }
    return sum;
}

APART uint64_t checks_for_overflow(int start) {
    uint64_t overflows = witness(5);
    for (int i = 0; i < TIMES; ++i)
        overflows += sum_of(start - i, 40) < start - i;
    return overflows;
}

APART uint64_t probes_memory(size_t size) {
    uint64_t failures = witness(6);
    for (int i = 0; i < TIMES; ++i) {
        void* block = allocate(i == 0 ? size : 8);
        failures += !block;
        release(block);
    }
    return failures;
}

APART uint64_t reads_a_stamp(void) {
    uint64_t sum = witness(7);
    for (int i = 0; i < TIMES; ++i)
        sum = sum * 3 + edition(8);
    return sum;
}

void* volatile cell;
volatile size_t too_much = SIZE_MAX / 2;

static uint64_t crosses_files(int question) {
    uint64_t sum = churn(0, question);
    const uint64_t parts[] = {wipes(),
                              keeps_alive(),
                              delays(),
                              puns(cell, cell),
                              checks_for_overflow(INT_MAX - question % 8),
                              probes_memory(too_much),
                              reads_a_stamp()};
    for (size_t i = 0; i < sizeof parts / sizeof *parts; ++i)
        sum = sum * 31 + parts[i];
    return sum;
}

APART uint64_t calls_a_protected_function(int question) {
    uint64_t sum = churn(0, question);
    for (int i = 0; i < TIMES + question; ++i)
        sum += has_canary();
    return sum;
}

static volatile uintptr_t deepest;

APART uint64_t at_the_bottom(uint64_t seed) {
    const char here = 0;
    deepest = (uintptr_t)&here;
    return churn(1, seed);
}

uint64_t descend(int depth, uint64_t seed);
uint64_t (*volatile next_level)(int, uint64_t) = descend;

APART uint64_t step_down(int depth, uint64_t seed) {
    return next_level(depth - 1, mix_in_a_table(seed + depth)) * 3 + seed;
}

APART uint64_t descend(int depth, uint64_t seed) {
    return depth == 0 ? at_the_bottom(seed) : step_down(depth, mix_in_a_table(seed)) * 5 + 1;
}

/// From phase 1 on, it is deep. The build takes under 100 bytes for each level.
static uint64_t recurses(int question) {
    const char top = 0;
    const int depth = question < ROUND ? 3 : 4000;
    const uint64_t sum = churn(0, question) + descend(depth, question);
    return sum + ((uintptr_t)&top - deepest < 100U * depth + 32768);
}

int main(int argc, char** argv) {
    cell = malloc(sizeof(float));
    if (argc > 1 && strcmp(argv[1], "canary") == 0)
        for (int question; (question = ask()) >= 0;)
            answer(question, question % 8
                                 ? calls_a_protected_function(question)
                                 : (uint64_t)notices_a_changed_canary(calls_a_protected_function, question));
    else
        serve_with(argc > 1 ? recurses : crosses_files);
}
