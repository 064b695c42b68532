// Prints how long after its start it first ran new code, then works on for some seconds so that a search can
// end. Usage: haloctl run --state DIR -- first_new_code SECONDS DIVISOR

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

extern const char __executable_start[], etext[];

static double seconds(clockid_t clock) {
    struct timespec time;
    clock_gettime(clock, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

__attribute__((noinline)) int caller_is_new(void) {
    const char* caller = __builtin_return_address(0);
    return caller < __executable_start || caller >= etext;
}

static int is_new;

__attribute__((noinline)) uint64_t work(uint64_t seed, uint64_t divisor) {
    uint64_t sum = 0;
    for (uint64_t i = 0; i < 20000; ++i)
        sum += (seed + i * 0x9e3779b97f4a7c15) / divisor;
    is_new |= caller_is_new();
    return sum;
}

int main(int argc, char** argv) {
    // The process has done nothing but run since its exec.
    const double start = seconds(CLOCK_MONOTONIC) - seconds(CLOCK_PROCESS_CPUTIME_ID);
    if (argc != 3)
        return EXIT_FAILURE;
    const double end = start + strtod(argv[1], NULL);
    const uint64_t divisor = strtoull(argv[2], NULL, 10);
    double first = 0;
    for (uint64_t sum = 0; seconds(CLOCK_MONOTONIC) < end;) {
        sum = work(sum, divisor);
        if (is_new && first == 0)
            first = seconds(CLOCK_MONOTONIC) - start;
    }
    if (is_new)
        printf("first new code after %.1f ms\n", 1e3 * first);
    return is_new ? EXIT_SUCCESS : EXIT_FAILURE;
}
