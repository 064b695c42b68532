// Things that servers do to their own process. The argument names one.

#include "subject.h"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <signal.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum { THREADS = 64, SKIP = 77, SET_MDWE = 65 };

static __thread unsigned site;

APART uint64_t work(int question) {
    return churn(site, question);
}

/// Returns the question, or -1 at the end.
APART static int serve_one(void) {
    const int question = ask();
    if (question >= 0)
        answer(question, work(question));
    return question;
}

static void* serve(void* unused) {
    while (serve_one() >= 0) {
    }
    return unused;
}

static int threads(void) {
    pthread_attr_t small;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, 16384);
    pthread_attr_setdetachstate(&small, PTHREAD_CREATE_DETACHED);
    for (int i = 0; i < THREADS; ++i) {
        pthread_t thread;
        pthread_create(&thread, &small, serve, NULL);
    }
    pthread_exit(NULL);
}

/// Forks at each change of phase. The child takes over at the phase's site, and the parent waits.
static int generations(void) {
    for (int question; (question = serve_one()) >= 0;) {
        if ((unsigned)question / ROUND == site)
            continue;
        site = question / ROUND;
        if (fork() != 0) {
            int status = 1;
            wait(&status);
            return status != 0;
        }
    }
    return 0;
}

/// Starts afresh when the phase changes.
static int reexecute(const char* path) {
    for (int question; (question = serve_one()) >= 0;)
        if (question >= ROUND)
            return execl(path, path, NULL);
    return 0;
}

static int daemonise(void) {
    if (daemon(1, 1) != 0 || syscall(SYS_close_range, 0, ~0U, 0) != 0)
        return 1;
    serve(NULL);
    return 0;
}

static volatile sig_atomic_t ended;

static void on_signal(int number) {
    (void)number;
    for (int i = 0; i < 20; ++i)
        ended |= serve_one() < 0;
}

static int in_handler(void) {
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = on_signal}, NULL);
    while (!ended)
        raise(SIGUSR1);
    return 0;
}

static int forbid_sockets(void) {
    struct sock_filter rules[] = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
                                  BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_socket, 0, 1),
                                  BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
                                  BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
    const struct sock_fprog filter = {sizeof rules / sizeof *rules, rules};
    return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) || prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter);
}

int main(int argc, char** argv) {
    const char* habit = argc > 1 ? argv[1] : "";
    if (strcmp(habit, "threads") == 0)
        return threads();
    if (strcmp(habit, "fork") == 0)
        return generations();
    if (strcmp(habit, "exec") == 0)
        return reexecute(argv[0]);
    if (strcmp(habit, "daemon") == 0)
        return daemonise();
    if (strcmp(habit, "handler") == 0)
        return in_handler();
    if (strcmp(habit, "seccomp") == 0 && forbid_sockets() != 0)
        return 1;
    if (strcmp(habit, "mdwe") == 0 && prctl(SET_MDWE, 1, 0, 0, 0) != 0)
        return SKIP;
    serve(NULL);
    return 0;
}
