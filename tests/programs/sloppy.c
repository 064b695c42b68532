// Code that the standard does not vouch for, or that leans on its build, and that works as it was built. The
// argument picks one kind.

#include "elsewhere.h"

#include <setjmp.h>
#include <signal.h>
#include <string.h>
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
    if (setjmp(escape))
        return count;
    count_up(&count, churn(0, question));
    for (int i = 0; i < 200 + question; ++i)
        count_up(&count, i);
    longjmp(escape, 1);
}

double samples[64];
unsigned bits = 32;

static uint64_t overflows(int question) {
    uint64_t sum = churn(0, question);
    const unsigned width = bits;
    for (int i = 0; i < 200 + question; ++i)
        sum += (unsigned)(sum + i) >> width;
    const double negative = samples[question % 64];
    return sum + (unsigned)negative + (uint64_t)negative;
}

struct Apple apples[2];
struct Pear pears[2];

APART uint64_t weigh(struct Apple* apple, struct Pear* pear, int rounds) {
    uint64_t sum = churn(1, rounds);
    for (int i = 0; i < rounds; ++i) {
        apple->weight = sum + i;
        pear->weight = sum - i;
        sum += weigh_apple(apple) ^ weigh_pear(pear);
    }
    return sum;
}

static uint64_t calls_twins(int question) {
    return churn(0, question) + weigh(apples + question % 2, pears + question % 2, 300 + question);
}

uint64_t descend(int depth, uint64_t seed);
uint64_t (*volatile again)(int, uint64_t) = descend;

APART uint64_t descend(int depth, uint64_t seed) {
    return depth == 0 ? leaf(seed) : again(depth - 1, seed) * 3 + depth;
}

/// From phase 1 on, the stack would not hold one large frame for each level.
static uint64_t recurses_deeply(int question) {
    return churn(0, question) + descend(question < ROUND ? question % 2 : 2000, question);
}

int main(int argc, char** argv) {
    static const struct {
        const char* name;
        uint64_t (*work)(int);
    } kinds[] = {{"wait", waits_for_a_plain_flag},
                 {"longjmp", reads_a_local_after_longjmp},
                 {"overflow", overflows},
                 {"twins", calls_twins},
                 {"recursion", recurses_deeply}};
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = on_timer}, NULL);
    timer_create(CLOCK_MONOTONIC, &(struct sigevent){.sigev_signo = SIGUSR1}, &timer);
    for (int i = 0; i < 64; ++i)
        samples[i] = -2.5 * i;
    for (size_t i = 0; argc > 1 && i < sizeof kinds / sizeof *kinds; ++i)
        if (strcmp(argv[1], kinds[i].name) == 0)
            serve_with(kinds[i].work);
}
