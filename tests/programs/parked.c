// Each time that phase 1 begins, it leaves one more call of its hot function unfinished: in a fiber on the
// heap, in a thread, and below a fiber whose stack lies inside the main thread's. They go on in phase 2.
// The calls witness at the sites 1 to 3 before they wait, and at 4 to 6 afterwards.

#include "subject.h"

#include <pthread.h>
#include <semaphore.h>
#include <stdlib.h>
#include <ucontext.h>

enum { STACK = 1 << 16, IN_FIBER = 1, IN_THREAD, BELOW_FIBER };

static ucontext_t scheduler, fiber, inner_fiber, below;
static sem_t has_parked, may_go_on;
static int phase;
static unsigned next_to_park;

/// No context holds an address in its caller.
APART static void park(unsigned where) {
    if (where == IN_THREAD) {
        sem_post(&has_parked);
        sem_wait(&may_go_on);
    } else {
        swapcontext(where == IN_FIBER ? &fiber : &below, where == IN_FIBER ? &scheduler : &inner_fiber);
    }
    witness(SITES - 1);
}

APART uint64_t work(int question) {
    const uint64_t sum = churn(0, question);
    const unsigned where = next_to_park;
    if (where == 0)
        return sum;
    next_to_park = 0;
    witness(where);
    park(where);
    return sum + witness(where + BELOW_FIBER);
}

/// Returns whether phase 1 has begun again.
APART static int serve_to_next_turn(void) {
    for (int question; (question = ask()) >= 0;) {
        answer(question, work(question));
        const int earlier = phase;
        phase = question / ROUND;
        if (phase > earlier)
            return phase == 1;
    }
    return 0;
}

static void call_late(void) {
    answer(0, work(0));
}

static void* call_in_thread(void* unused) {
    call_late();
    return unused;
}

static void serve_in_fiber(void) {
    serve_to_next_turn();
}

static void prepare(ucontext_t* context, void* stack, void (*body)(void), ucontext_t* next) {
    getcontext(context);
    context->uc_stack = (stack_t){.ss_sp = stack, .ss_size = STACK};
    context->uc_link = next;
    makecontext(context, body, 0);
}

int main(void) {
    char inner_stack[STACK];
    prepare(&fiber, malloc(STACK), call_late, &scheduler);
    prepare(&inner_fiber, inner_stack, serve_in_fiber, &below);
    sem_init(&has_parked, 0, 0);
    sem_init(&may_go_on, 0, 0);

    serve_to_next_turn();
    next_to_park = IN_FIBER;
    swapcontext(&scheduler, &fiber);
    if (serve_to_next_turn()) {
        pthread_t thread;
        next_to_park = IN_THREAD;
        pthread_create(&thread, NULL, call_in_thread, NULL);
        sem_wait(&has_parked);
        serve_to_next_turn();
        next_to_park = BELOW_FIBER;
        call_late();
        sem_post(&may_go_on);
        pthread_join(thread, NULL);
    }
    swapcontext(&scheduler, &fiber);
    serve_to_next_turn();
}
