// The protocol between a benchmark program and halo-bench, for C and C++.
//
// A program prints "ready PID", then answers each line "N" with the checksum of lap N. That checksum must
// depend on N and the settings alone, because peers run different numbers of laps before they are compared.
#pragma once

#include <inttypes.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static inline int lap_setting(int argc, char** argv, int index) {
    char* end = argv[0];
    long value = index < argc ? strtol(argv[index], &end, 10) : -1;
    if (value < 0 || value > INT32_MAX || *end != '\0') {
        fprintf(stderr, "%s: argument %d must be a whole number; see programs.json\n", argv[0], index);
        exit(2);
    }
    return (int)value;
}

static inline void lap_ready(void) {
    printf("ready %d\n", (int)getpid());
    fflush(stdout);
}

static inline bool lap_next(uint64_t* lap) {
    char line[32];
    if (!fgets(line, sizeof line, stdin))
        return false;
    *lap = (uint64_t)atoll(line); // NOLINT(bugprone-unchecked-string-to-number-conversion)
    return true;
}

static inline void lap_answer(uint64_t checksum) {
    printf("%016" PRIx64 "\n", checksum);
    fflush(stdout);
}

// SplitMix64, for which neighbouring lap numbers are good seeds.
static inline uint64_t lap_random(uint64_t* state) {
    uint64_t z = *state += 0x9e3779b97f4a7c15;
    z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9;
    z = (z ^ (z >> 27)) * 0x94d049bb133111eb;
    return z ^ (z >> 31);
}

static inline double lap_uniform(uint64_t* state) {
    return (double)(int64_t)(lap_random(state) >> 11) * 0x1p-53;
}

static inline void lap_fill(double* values, size_t count, uint64_t* state) {
    for (size_t i = 0; i < count; i++)
        values[i] = lap_uniform(state) - 0.5;
}

// Two cycles a word, so that it stays a small part of a lap even after the kernel has become much faster.
static inline uint64_t lap_checksum(uint64_t sum, const void* data, size_t size) {
    const unsigned char* bytes = (const unsigned char*)data;
    for (; size >= 8; size -= 8, bytes += 8) {
        uint64_t word;
        memcpy(&word, bytes, 8);
        sum = (sum << 7 | sum >> 57) + word;
    }
    for (; size > 0; size--)
        sum = sum * 257 + *bytes++;
    return lap_random(&sum);
}
