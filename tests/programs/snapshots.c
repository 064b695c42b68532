// A timer's handler forks at any instruction, and the child goes on from there. The calls are so brief that
// this is often an instruction of the harness.

#include "subject.h"

#include <signal.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static timer_t timer;
static volatile sig_atomic_t is_child;

static void arm(void) {
    timer_settime(timer, 0, &(struct itimerspec){.it_value.tv_nsec = 1000000}, NULL);
}

static void snapshot(int number) {
    int status = 0;
    if (syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0) == 0)
        is_child = 1;
    else if (wait(&status) < 0 || status != 0)
        _exit(number);
    else
        arm();
}

static uint64_t work(int question) {
    const uint64_t by = divisor;
    uint64_t value = question;
    for (int i = 0; i < 8 + question % 2; ++i)
        value = ~value / by * 0x9e3779b97f4a7c15;
    if (is_child)
        _exit(0);
    return value + witness(0);
}

int main(void) {
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = snapshot}, NULL);
    timer_create(CLOCK_MONOTONIC, &(struct sigevent){.sigev_signo = SIGUSR1}, &timer);
    arm();
    serve_with(work);
}
