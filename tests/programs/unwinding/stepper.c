// Takes a backtrace after each instruction, as a profiler's signal could. Built without Halo.

#define _GNU_SOURCE

#include "../subject.h"

#include <execinfo.h>
#include <signal.h>
#include <ucontext.h>

enum { TRAP_FLAG = 0x100, DEPTH = 64 };

extern char etext;

static volatile int stepping;
static void* volatile outermost;
static volatile uint64_t lost;

static void on_step(int number, siginfo_t* info, void* context) {
    (void)number, (void)info;
    void* frames[DEPTH];
    void* const last = frames[backtrace(frames, DEPTH) - 1];
    if (!outermost)
        outermost = last;
    lost += last != outermost;
    greg_t* flags = &((ucontext_t*)context)->uc_mcontext.gregs[REG_EFL];
    *flags = stepping ? *flags | TRAP_FLAG : *flags & ~TRAP_FLAG;
}

void step_new_code(void) {
    if ((char*)__builtin_return_address(0) < &etext)
        return;
    lost += witness(3);
    sigaction(SIGTRAP, &(struct sigaction){.sa_sigaction = on_step, .sa_flags = SA_SIGINFO}, 0);
    stepping = 1;
    raise(SIGTRAP);
}

uint64_t stop_stepping(void) {
    stepping = 0;
    return lost;
}
