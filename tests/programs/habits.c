// Things that servers do to their own process. The argument names one.

#include "forbid.h"
#include "subject.h"

#include <linux/sched.h>
#include <pthread.h>
#include <signal.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum { THREADS = 64, SKIP = 77, SET_MDWE = 65 };

static __thread unsigned site;
static const char* path;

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
static int reexecute(void) {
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
    static char stack[32768];
    sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = on_signal, .sa_flags = SA_ONSTACK}, NULL);
    while (!ended)
        raise(SIGUSR1);
    return 0;
}

/// A signal that reached any thread but this one would end the process.
static int collect_signals(void) {
    sigset_t all;
    sigfillset(&all);
    sigdelset(&all, SIGALRM);
    sigprocmask(SIG_BLOCK, &all, NULL);
    const int collector = signalfd(-1, &all, SFD_NONBLOCK);
    while (serve_one() >= 0) {
        struct signalfd_siginfo info;
        int number = 0;
        kill(getpid(), SIGTERM);
        if (serve_one() >= 0 && (sigwait(&all, &number) != 0 || number != SIGTERM))
            return 1;
        if (number != 0 && read(collector, &info, sizeof info) >= 0)
            return 2;
    }
    return 0;
}

/// No child but its own may ever show up.
static int reap(void) {
    for (int question; (question = serve_one()) >= 0;) {
        if (question % ROUND != 0)
            continue;
        const pid_t child = vfork(); // NOLINT(bugprone-unsafe-functions)
        if (child == 0)
            _exit(0);
        if (waitpid(-1, NULL, __WALL) != child || waitpid(-1, NULL, __WALL | WNOHANG) != -1)
            return 1;
    }
    return 0;
}

/// Around each call, a new pipe must get the lowest numbers and keep its byte.
static int reuse_descriptors(void) {
    for (int question = 0; question >= 0;) {
        int ends[2];
        char byte = 'x';
        if (syscall(SYS_close_range, 0, ~0U, 0) != 0 || pipe(ends) != 0 || write(1, &byte, 1) != 1)
            return 1;
        for (int i = 0; i < 8; ++i)
            question = serve_one();
        if (dup(0) != 2 || read(0, &byte, 1) != 1 || byte != 'x')
            return 2;
    }
    return 0;
}

/// Each change of phase ends the worker. The next one has the same PID, and is the plain build in phase 1.
static int reuse_pid(void) {
    const pid_t pid = 500;
    for (int question; (question = ask()) >= 0;) {
        struct clone_args same = {.exit_signal = SIGCHLD, .set_tid = (uintptr_t)&pid, .set_tid_size = 1};
        int status = 1;
        if (syscall(SYS_clone3, &same, sizeof same) == 0)
            return execl(question / ROUND == 1 ? "plain/app" : "./app", "app", "shift", NULL);
        if (wait(&status) != pid || status != 0)
            return 1;
    }
    return 0;
}

static int one_phase(void) {
    const int first = serve_one();
    for (int question = first; question >= 0 && question / ROUND == first / ROUND;)
        question = serve_one();
    return 0;
}

static int without_sockets(void) {
    return forbid(SYS_socket) || serve(NULL);
}

static int without_writable_code(void) {
    return prctl(SET_MDWE, 1, 0, 0, 0) ? SKIP : serve(NULL) != NULL;
}

int main(int argc, char** argv) {
    static const struct {
        const char* name;
        int (*run)(void);
    } habits[] = {{"threads", threads},
                  {"fork", generations},
                  {"exec", reexecute},
                  {"daemon", daemonise},
                  {"handler", in_handler},
                  {"sigwait", collect_signals},
                  {"reap", reap},
                  {"descriptors", reuse_descriptors},
                  {"reuse-pid", reuse_pid},
                  {"shift", one_phase},
                  {"seccomp", without_sockets},
                  {"mdwe", without_writable_code}};
    path = argv[0];
    for (size_t i = 0; argc > 1 && i < sizeof habits / sizeof *habits; ++i)
        if (strcmp(argv[1], habits[i].name) == 0)
            return habits[i].run();
    serve(NULL);
    return 0;
}
