// A fiber that starts a call on one thread, and now and then finishes it on another.

#include "elsewhere.h"

#include <errno.h>
#include <pthread.h>
#include <ucontext.h>

static ucontext_t fiber, scheduler;
static int finished;

static void resume(uint64_t name) {
    thread_name = name;
    errno = (int)name;
    swapcontext(&scheduler, &fiber);
}

static void* resume_elsewhere(void* unused) {
    resume(2);
    return unused;
}

static uint64_t whereabouts(void) {
    return name_of_thread() * 10 + error_of_thread();
}

uint64_t work(int question) {
    uint64_t sum = churn(0, question);
    for (int i = 0; i < 200; ++i) {
        sum = sum * 3 + whereabouts();
        if (question % ROUND == 0 && i % 100 == 50)
            swapcontext(&fiber, &scheduler);
    }
    return sum;
}

static void run(void) {
    serve_with(work);
    finished = 1;
}

int main(void) {
    static char stack[1 << 16];
    getcontext(&fiber);
    fiber.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
    fiber.uc_link = &scheduler;
    makecontext(&fiber, run, 0);
    for (resume(1); !finished; resume(1)) {
        pthread_t thread;
        pthread_create(&thread, NULL, resume_elsewhere, NULL);
        pthread_join(thread, NULL);
    }
}
