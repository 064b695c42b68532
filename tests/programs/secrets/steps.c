// Built without Halo and without a red zone. The trap flag raises SIGTRAP after each instruction.

#include "secrets.h"

#include <signal.h>

enum { TRAP_FLAG = 0x100 };

int counts_steps;
volatile uint64_t steps;

static void on_step(int number) {
    (void)number;
    ++steps;
}

void start_counting(void) {
    if (!counts_steps)
        return;
    signal(SIGTRAP, on_step);
    steps = 0;
    __builtin_ia32_writeeflags_u64(__builtin_ia32_readeflags_u64() | TRAP_FLAG);
}

void stop_counting(void) {
    if (counts_steps)
        __builtin_ia32_writeeflags_u64(__builtin_ia32_readeflags_u64() & ~TRAP_FLAG);
}
