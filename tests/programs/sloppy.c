// Code that the standard does not vouch for, or that leans on its build, and that works as it was built. The
// argument picks one kind.

#include "elsewhere.h"

#include <setjmp.h>
#include <signal.h>
#include <string.h>
#include <sys/resource.h>
#include <time.h>

static timer_t timer;

static volatile sig_atomic_t has_fired;

static void on_timer(int number) {
    ready = has_fired = number;
}

static uint64_t waits_for_a_plain_flag(int question) {
    uint64_t sum = churn(0, question);
    if (question % 8 == 0) {
        ready = has_fired = 0;
        timer_settime(timer, 0, &(struct itimerspec){.it_value.tv_nsec = 20000}, NULL);
        while (!is_ready())
            count_up(&sum, 0);
        sum += has_fired;
    }
    return sum;
}

static jmp_buf escape;

static uint64_t reads_a_local_after_longjmp(int question) {
    uint64_t count = 0;
    count_up(&count, 1);
    if (setjmp(escape))
        return count;
    count_up(&count, churn(0, question));
    for (int i = 0; i < 200 + question; ++i)
        count_up(&count, i);
    longjmp(escape, 1);
}

double samples[64];
unsigned bits = 32;
int nothing;

static uint64_t overflows(int question) {
    uint64_t sum = churn(0, question);
    const unsigned width = bits;
    for (int i = 0; i < 200 + question; ++i)
        sum += (unsigned)(sum + i) >> width;
#ifdef __aarch64__
    const int zero = nothing;
    for (int i = 0; i < 200 + question; ++i)
        sum += 3 * (sum / zero) + (int)sum % zero;
#endif
    const double negative = samples[question % 64];
    return sum + (unsigned)negative + (uint64_t)negative + (int)(negative * 1e10);
}

uint64_t level;
double real;
double* real_pointer = &real;
void* untyped_pointer = &real;

static uint64_t disagrees_on_types(int question) {
    uint64_t sum = churn(0, question);
    for (int i = 0; i < 300; ++i) {
        *real_pointer = i;
        flip_sign(untyped_pointer);
        level = sum + (*real_pointer < 0);
        sum += read_level();
    }
    return sum;
}

static uint64_t calls_twins(int question) {
    return churn(0, question) + weigh(question);
}

uint64_t descend(int depth, uint64_t seed);

APART uint64_t step_down(int depth, uint64_t seed) {
    return descend(depth - 1, seed) * 3 + depth;
}

APART uint64_t descend(int depth, uint64_t seed) {
    return depth == 0 ? leaf(seed) : step_down(depth, seed) * 5 + 1;
}

/// From phase 1 on, the stack would not hold one large frame for each level.
static uint64_t recurses_deeply(int question) {
    return churn(0, question) + descend(question < ROUND ? question % 2 : 2000, question);
}

uint64_t odd_state(uint64_t steps, uint64_t sum);

APART uint64_t even_state(uint64_t steps, uint64_t sum) {
    return steps == 0 ? sum : odd_state(steps - 1, sum * 3);
}

APART uint64_t odd_state(uint64_t steps, uint64_t sum) {
    return steps == 0 ? sum + 1 : even_state(steps - 1, sum + steps);
}

/// The stack would not hold a frame for each step.
static uint64_t chains_tail_calls(int question) {
    return churn(0, question) + even_state(question % ROUND ? 100 : 100000, question);
}

int main(int argc, char** argv) {
    static const struct {
        const char* name;
        uint64_t (*work)(int);
    } kinds[] = {{"wait", waits_for_a_plain_flag}, {"longjmp", reads_a_local_after_longjmp},
                 {"overflow", overflows},          {"types", disagrees_on_types},
                 {"twins", calls_twins},           {"tails", chains_tail_calls},
                 {"recursion", recurses_deeply}};
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = on_timer}, NULL);
    timer_create(CLOCK_MONOTONIC, &(struct sigevent){.sigev_signo = SIGUSR1}, &timer);
    setrlimit(RLIMIT_STACK, &(struct rlimit){1 << 19, 1 << 19});
    for (int i = 0; i < 64; ++i)
        samples[i] = -2.5 * i;
    for (size_t i = 0; argc > 1 && i < sizeof kinds / sizeof *kinds; ++i)
        if (strcmp(argv[1], kinds[i].name) == 0)
            serve_with(kinds[i].work);
}
