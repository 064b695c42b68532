// Runs the kernels of write-nests on arrays that often overlap, and prints a checksum of each call. Sizes
// stay the same for a while and then change, so new code both meets and misses the values that it was
// compiled for.

#include "lap.h"

#include <math.h>

extern void (*const kernels[])(void*);
extern const int reach, element_size, is_integer;

struct arguments {
    int n, m, pitch, flag;
    char *a, *b, *c, **rows;
};

static uint64_t state;

static int below(int limit) {
    return (int)(lap_random(&state) % limit);
}

// Also makes all NaNs alike, since the compiler may choose which one an operation yields.
static void fill_or_tidy(void* memory, int count, bool fill) {
    for (int i = 0; i < count; i++) {
        float* narrow = (float*)memory + i;
        double* wide = (double*)memory + i;
        if (is_integer && fill)
            memset((char*)memory + i * element_size, below(256), element_size);
        else if (!is_integer && element_size == 4)
            *narrow = fill ? (float)below(1000) / 30011 : isnan(*narrow) ? NAN : *narrow;
        else if (!is_integer)
            *wide = fill ? below(1000) / 30011.0 : isnan(*wide) ? NAN : *wide;
    }
}

int main(void) {
    const int count = 5 * reach;
    char* memory = calloc(count, element_size);
    char* rows[48];
    for (int kernel = 0; kernels[kernel]; kernel++) {
        struct arguments sizes = {.n = 17 + below(8), .m = 9 + below(16), .pitch = 24, .flag = below(2)};
        for (int call = 0; call < 300; call++) {
            struct arguments given = sizes;
            if (call > 20 && below(3) == 0)
                given = (struct arguments){below(25), below(25), below(4) ? 24 : below(25), below(2)};
            char** arrays[] = {&given.c, &given.a, &given.b};
            for (int own = 0; own < 3; own++) {
                const int starts[] = {own * reach, 0, below(10), below(200)};
                *arrays[own] = memory + (16 + starts[call % 2 ? below(4) : 0]) * element_size;
            }
            for (int row = 0; row < 48; row++)
                rows[row] = memory + ((below(64) ? 3 * reach : 0) + below(600)) * element_size;
            given.rows = rows;
            fill_or_tidy(memory, count, true);
            kernels[kernel](&given);
            fill_or_tidy(memory, count, false);
            printf("kernel%d, call %d: %016" PRIx64 "\n", kernel, call,
                   lap_checksum(0, memory, count * element_size));
        }
    }
    free(memory);
}
