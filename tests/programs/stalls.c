// Reports the longest wall time of a call, less what it spent waiting for a CPU.

#include "subject.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

APART uint64_t work(int question) {
    return churn(0, question);
}

/// Nanoseconds on a clock that stands still while the thread is on a run queue.
static int64_t unqueued_time(int schedstat) {
    for (int64_t earlier = -1, time = 0;;) {
        char text[128] = "";
        char* second = text;
        if (pread(schedstat, text, sizeof text - 1, 0) <= 0 || strtoll(text, &second, 10) < 0)
            abort();
        // A wait between the two readings would be taken off the wrong call.
        const int64_t queued = strtoll(second, NULL, 10);
        if (queued == earlier)
            return time - queued;
        struct timespec now;
        clock_gettime(CLOCK_MONOTONIC, &now);
        time = now.tv_sec * 1000000000 + now.tv_nsec;
        earlier = queued;
    }
}

int main(void) {
    const int schedstat = open("/proc/self/schedstat", O_RDONLY);
    int64_t longest = 0;
    for (int question; (question = ask()) >= 0;) {
        const int64_t start = unqueued_time(schedstat);
        answer(question, work(question));
        const int64_t taken = unqueued_time(schedstat) - start;
        longest = taken > longest ? taken : longest;
    }
    printf("longest call: %.1f ms\n", (double)longest / 1e6);
}
