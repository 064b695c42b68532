// Values that are stable in phase 0. Later the argument differs, and the others change in the middle of a
// loop: in phase 1 from another thread, and in phase 2 from a signal handler.

#include "subject.h"

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>

struct Settings {
    uint64_t field;
    _Atomic uint64_t atomic;
    volatile uint64_t polled;
};

struct Settings settings;

static void set(uint64_t value) {
    settings.field = settings.atomic = settings.polled = divisor = value;
}

static void* from_thread(void* unused) {
    set(SECOND_DIVISOR);
    return unused;
}

static void from_handler(int number) {
    set(THIRD_DIVISOR + number);
}

APART static void interfere(int phase) {
    pthread_t thread;
    if (phase == 2)
        raise(SIGUSR1);
    else if (pthread_create(&thread, NULL, from_thread, NULL) == 0)
        pthread_join(thread, NULL);
}

APART uint64_t work(int question, uint64_t argument, const struct Settings* given) {
    uint64_t sum = witness(0);
    uint64_t seed = question;
    for (int i = 0; i < 500; ++i) {
        if (question >= ROUND && i == question)
            interfere(question / ROUND);
        seed += 0x9e3779b97f4a7c15;
        sum += seed / argument + ~seed / given->field + (seed >> 1) / divisor + given->atomic + given->polled;
    }
    return sum;
}

int main(void) {
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = from_handler}, NULL);
    for (int question; (question = ask()) >= 0;) {
        set(FIRST_DIVISOR);
        answer(question, work(question, question >= ROUND && question % 2 ? question : divisor, &settings));
    }
}
