// 64 threads that pass through two gates as often as they can, and leave the test its share of the machine.

#include "subject.h"

#include <pthread.h>
#include <sys/resource.h>

enum { THREADS = 64 };

static uint64_t scramble(uint64_t value, int rounds) {
    while (rounds--)
        value = ~value / divisor * 0x9e3779b97f4a7c15;
    return value;
}

uint64_t work(int question) {
    return scramble(question, question % 4) + witness(0);
}

uint64_t other_work(int question) {
    return scramble(question + 1, question % 3) + witness(1);
}

static void* serve(void* unused) {
    serve_each((uint64_t (*[])(int)){work, other_work, NULL});
    return unused;
}

int main(void) {
    pthread_t threads[THREADS];
    setpriority(PRIO_PROCESS, 0, 19);
    for (int i = 0; i < THREADS; ++i)
        pthread_create(&threads[i], NULL, serve, NULL);
    for (int i = 0; i < THREADS; ++i)
        pthread_join(threads[i], NULL);
}
