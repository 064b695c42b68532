// Usage: app DIVISOR
// Answers the same round of questions again and again, and is idle half of the time. After each burst of
// rounds it prints their checksum and, in hexadecimal, the address of the code that last did the work.

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

enum { QUESTIONS = 64, ROUNDS_IN_BURST = 20 };

static uint64_t divisor;
static volatile uintptr_t code;

/// Halo never recompiles a function that looks at its return address.
__attribute__((noinline)) static void witness(void) {
    code = (uintptr_t)__builtin_return_address(0);
}

/// Knowing `divisor` makes this several times faster. Under emulation only the inner loop's removal counts.
__attribute__((noinline)) static uint64_t work(uint64_t question) {
    witness();
    uint64_t sum = 0;
    for (int i = 0; i < 2000; ++i) {
        question += 0x9e3779b97f4a7c15;
        uint64_t mixed = question;
        for (uint64_t turn = 0; turn < divisor % 61; ++turn)
            mixed = mixed * 3 + 1;
        sum += mixed / divisor;
    }
    return sum;
}

static uint64_t answer_round(void) {
    uint64_t checksum = 0;
    for (uint64_t question = 0; question < QUESTIONS; ++question)
        checksum = checksum * 31 + work(question);
    return checksum;
}

static int64_t microseconds(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000000 + time.tv_nsec / 1000;
}

int main(int argc, char** argv) {
    if (argc != 2)
        return EXIT_FAILURE;
    divisor = strtoull(argv[1], NULL, 10);
    for (;;) {
        const int64_t start = microseconds();
        const uint64_t checksum = answer_round();
        for (int round = 1; round < ROUNDS_IN_BURST; ++round)
            if (answer_round() != checksum)
                abort();
        printf("%016" PRIx64 " %" PRIxPTR "\n", checksum, code);
        fflush(stdout);
        usleep(microseconds() - start);
    }
}
