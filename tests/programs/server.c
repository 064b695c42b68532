// A service for the tests of the system's halod. Usage: app [SITE [PAUSE_US [TRAIT]]]
//
// allergic   faults in any new code, as if that had been miscompiled
// reporting  the same, with a handler that exits
// delayed    the same, but only after SIGUSR1
// parent     forks a child that becomes another user, once the board's phase is 1
// sour       is slow in any new code, as every other is after SIGUSR2
// connected  the same, and holds a socket
// brief      ends after 30 ms, with status 0 unless the questions have run out; a file "sour" makes it so
//            slow in new code that no block of calls ends in that time
// distracted is busy but does no work, while the board's phase is 1

#include "subject.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <time.h>
#include <unistd.h>

extern const char __executable_start[], etext[];

static unsigned site;
static volatile sig_atomic_t allergic, sour, brief;

APART static int called_from_new_code(void) {
    const char* caller = __builtin_return_address(0);
    return caller < __executable_start || caller > etext;
}

/// Site 1 tells of new code in a process that is gone before anyone can look.
__attribute__((noinline, optnone)) static void meet_new_code(void) {
    witness(1);
    for (volatile int spin = 0; sour && spin < (brief ? 1000000 : 100000); ++spin)
        ;
}

APART uint64_t work(int question) {
    if (allergic && called_from_new_code())
        __builtin_trap();
    if ((sour || brief) && called_from_new_code())
        meet_new_code();
    return churn(site, question);
}

static void report(int signal) {
    _exit(signal);
}

static void turn_allergic(int signal) {
    allergic = signal;
}

static void turn_sour(int signal) {
    sour = signal;
}

static void fork_stranger(void) {
    if (fork() != 0)
        return;
    if (setuid(65534) == 0)
        pause();
    _exit(1);
}

// Others may call this, so its loop gets no gate. With one, it would become a second section now and then.
APART int serve(int argc, char** argv) {
    alarm(0); // A soak is long, and the end of its PID namespace ends this process anyway.
    site = argc > 1 ? strtoul(argv[1], NULL, 10) : 0;
    const unsigned pause_us = argc > 2 ? strtoul(argv[2], NULL, 10) : 0;
    const char* trait = argc > 3 ? argv[3] : "";
    allergic = strcmp(trait, "allergic") == 0 || strcmp(trait, "reporting") == 0;
    if (strcmp(trait, "reporting") == 0 || strcmp(trait, "delayed") == 0)
        signal(SIGILL, report);
    signal(SIGUSR1, turn_allergic);
    signal(SIGUSR2, turn_sour);
    brief = strcmp(trait, "brief") == 0;
    const int connected = strcmp(trait, "connected") == 0 && socket(AF_UNIX, SOCK_STREAM, 0) >= 0;
    sour = strcmp(trait, "sour") == 0 || connected || (brief && access("sour", F_OK) == 0);
    int will_fork = strcmp(trait, "parent") == 0;
    const int distracted = strcmp(trait, "distracted") == 0;

    static const uint64_t divisors[] = {FIRST_DIVISOR, SECOND_DIVISOR, THIRD_DIVISOR};
    for (int question; (question = ask()) >= 0;) {
        if (will_fork && question / ROUND == 1) {
            will_fork = 0;
            fork_stranger();
        }
        if (distracted && question / ROUND == 1)
            continue;
        divisor = divisors[question / ROUND];
        answer(question, work(question));
        if (pause_us && question % ROUND == 0)
            usleep(pause_us);
        if (brief && question % 16 == 0 && clock() > CLOCKS_PER_SEC * 30 / 1000)
            return 0;
    }
    return brief;
}

int main(int argc, char** argv) {
    return serve(argc, argv);
}
