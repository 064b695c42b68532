// Answers the same round of requests again and again. It knows nothing of Halo.
// Prints a line each second: the second, the requests answered in it, and the checksum of a round.

#include "route.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { REQUESTS = 16, KEYS = 4096 };

static uint32_t requests[REQUESTS][KEYS];

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static uint32_t setting(const char* text) {
    char* end;
    const unsigned long value = strtoul(text, &end, 10);
    if (*end != '\0' || value < 1 || value > UINT16_MAX) {
        fprintf(stderr, "\"%s\" is not a number from 1 to %d\n", text, UINT16_MAX);
        exit(EXIT_FAILURE);
    }
    return (uint32_t)value;
}

static uint32_t answer_round(const struct layout* layout) {
    uint32_t checksum = 0;
    for (int i = 0; i < REQUESTS; ++i)
        checksum = checksum * 31 + route(layout, requests[i], KEYS);
    return checksum;
}

int main(int argc, char** argv) {
    if (argc != 5) {
        fprintf(stderr, "usage: %s SECONDS SHARDS BUCKETS REPLICAS\n", argv[0]);
        return EXIT_FAILURE;
    }
    const uint32_t seconds = setting(argv[1]);
    const struct layout layout = {setting(argv[2]), setting(argv[3]), setting(argv[4])};

    uint32_t key = 1;
    for (int i = 0; i < REQUESTS; ++i)
        for (int j = 0; j < KEYS; ++j)
            requests[i][j] = key = key * 1664525 + 1013904223;

    const uint32_t checksum = answer_round(&layout);
    for (uint32_t second = 1; second <= seconds; ++second) {
        const double start = now();
        double answered = 0;
        while (now() - start < 1) {
            if (answer_round(&layout) != checksum) {
                fputs("the answers changed\n", stderr);
                return EXIT_FAILURE;
            }
            answered += REQUESTS;
        }
        printf("%" PRIu32 " %.0f %08" PRIx32 "\n", second, answered / (now() - start), checksum);
        fflush(stdout);
    }
    return EXIT_SUCCESS;
}
