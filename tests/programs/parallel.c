// A product of matrices, whose rows are independent but for a scratch array. In phase 1 a forked child
// computes it, and in phase 2 the process keeps to one CPU. A timer's signal must reach no other thread.

#define _GNU_SOURCE
#include "subject.h"

#include <errno.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

enum { N = 96 };
static double a[N * N], b[N * N], c[N * N];
double row[N];

APART void multiply(long n, double* product, const double* left, const double* right) {
#ifdef _OPENMP
#pragma omp parallel for num_threads(2) lastprivate(row)
#endif
    for (long i = 0; i < n; ++i) {
        for (long j = 0; j < n; ++j) {
            double sum = 0;
            for (long k = 0; k < n; ++k)
                sum += left[i * n + k] * right[k * n + j];
            row[j] = sum;
        }
        memcpy(product + i * n, row, n * sizeof *row);
#ifdef _OPENMP
        product[i * n] += (double)witness(0);
#endif
    }
#ifndef _OPENMP
    product[0] += (double)witness(0);
#endif
}

static uint64_t digest(int question) {
    a[question] = question;
    errno = EDOM;
    multiply(N, c, a, b);
    a[question] = 1.0 / (question + 3);
    uint64_t sum = errno + (uint64_t)(row[question % N] * 1e12);
    for (int i = 0; i < N * N; ++i) {
        uint64_t bits;
        memcpy(&bits, &c[i], sizeof bits);
        sum += bits ^ i;
    }
    return sum;
}

static void tick(int signal) {
    if (gettid() != getpid()) // NOLINT(bugprone-signal-handler)
        _exit(signal);
}

int main(int argc, char** argv) {
    for (int i = 0; i < N * N; ++i) {
        a[i] = 1.0 / (i + 3);
        b[i] = 1.0 / (i % 97 + 7);
    }
    if (argc > 1 && strcmp(argv[1], "faults") == 0)
        signal(SIGSEGV, tick);
#ifdef _OPENMP
    // The start of its runtime changes errno.
    multiply(N, c, a, b);
#else
    signal(SIGALRM, tick);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 3000}, {0, 3000}}, NULL);
#endif
    for (int question; (question = ask()) >= 0;) {
        if (question == 2 * ROUND) {
            cpu_set_t one;
            CPU_ZERO(&one);
            CPU_SET(sched_getcpu(), &one);
            sched_setaffinity(0, sizeof one, &one);
        }
        const int forks = question / ROUND == 1 && question % 8 == 0;
        int status = 0;
        if (!forks) {
            answer(question, digest(question));
        } else if (fork() == 0) {
            answer(question, digest(question));
            // This has to reach every thread.
            _exit(setuid(getuid()));
        } else if (wait(&status) < 0 || status != 0) {
            return 1;
        }
    }
}
