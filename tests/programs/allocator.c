// The program's own malloc and memset are what is hot. libc and the unwinder call them too.

#include "subject.h"

#include <execinfo.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>

enum { HEAP = 1 << 20 };

static _Alignas(16) char heap[HEAP];
static size_t used, latest;
static uint64_t noise;

APART void* malloc(size_t size) {
    noise = churn(0, size);
    latest = used;
    used += (size + 15) / 16 * 16;
    return used <= HEAP ? heap + latest : NULL;
}

APART void free(void* block) {
    if (block == heap + latest)
        used = latest;
}

APART void* memset(void* start, int byte, size_t size) {
    noise += churn(1, size);
    for (size_t i = 0; i < size; ++i)
        ((char*)start)[i] = (char)byte;
    return start;
}

void* calloc(size_t count, size_t size) {
    void* block = malloc(count * size);
    return block ? memset(block, 0, count * size) : NULL;
}

void* realloc(void* block, size_t size) {
    void* larger = malloc(size);
    return block && larger ? memmove(larger, block, size) : larger;
}

static char* (*volatile duplicate)(const char*) = strdup;
static void* (*volatile fill)(void*, int, size_t) = memset;
static void (*volatile release)(void*) = free;

// Too small for a gate.
static uint64_t work(int question) {
    void* frames[2];
    const int depth = question % ROUND == 0 ? backtrace(frames, 2) : 0;
    char* text = duplicate("a text of more than sixteen letters");
    fill(text, question, question % 32);
    const uint64_t value = *(volatile uint64_t*)&noise + text[15] + depth;
    release(text);
    return value;
}

int main(void) {
    serve_with(work);
}
