// A server that gives up some of its rights. The first argument says which, and the second in which phase.

#include "forbid.h"
#include "subject.h"

#include <linux/sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum { NOBODY = 65534 };

APART uint64_t work(int question) {
    return churn(0, question);
}

static int drop_privileges(void) {
    return setgid(NOBODY) || setuid(NOBODY);
}

static int confine(const char* way) {
    int status = 1;
    if (strcmp(way, "user") == 0)
        return drop_privileges();
    if (strcmp(way, "worker") == 0 && fork() != 0)
        exit(wait(&status) < 0 || status != 0);
    if (strcmp(way, "worker") == 0)
        return drop_privileges();
    if (strcmp(way, "chroot") == 0)
        return chroot(".");
    if (strcmp(way, "namespace") == 0)
        return (int)syscall(SYS_unshare, CLONE_NEWUSER);
    if (strcmp(way, "strict") == 0)
        return prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT);
    return forbid(SYS_socket);
}

int main(int argc, char** argv) {
    int pending = argc > 2;
    for (int question; (question = ask()) >= 0;) {
        if (pending && question / ROUND == *argv[2] - '0') {
            pending = 0;
            if (confine(argv[1]) != 0)
                return 1;
        }
        answer(question, work(question));
    }
    syscall(SYS_exit, 0); // strict mode allows no other way out
}
