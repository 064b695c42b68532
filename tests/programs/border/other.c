#include "border.h"

#include <stdlib.h>
#include <string.h>

void wipe(void* bytes, size_t size) {
    memset(bytes, 0, size);
}

void (*volatile wipe_by_pointer)(void*, size_t) = wipe;

static int uses;

void keep_alive(const void* object) {
    (void)object;
    __atomic_store_n(&uses, 1, __ATOMIC_RELAXED);
}

unsigned one_less(unsigned count) {
    return count - 1;
}

void store_as_real(void* place, int value) {
    store_real(place, (float)value);
}

int sum_of(int a, int b) {
    return a + b;
}

void* allocate(size_t size) {
    return malloc(size);
}

void release(void* block) {
    free(block);
}

static const char stamp[] = "edition:blank";

char edition(int place) {
    return stamp[place];
}

int has_canary(void) {
    char buffer[16];
    change_canary(buffer);
    return buffer[0] + (int)witness(1);
}

uint64_t mix_in_a_table(uint64_t seed) {
    uint64_t table[56];
    for (int i = 0; i < 56; ++i)
        table[i] = seed * (i + 3) >> 5;
    return table[seed % 56];
}
