// One thread works, and another forks children that fail if they were born with a descriptor too many.

#include "subject.h"

#include <fcntl.h>
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

APART uint64_t work(int question) {
    return churn(0, question);
}

static int count_descriptors(void) {
    int count = 0;
    for (int fd = 0; fd < 32; ++fd)
        count += fcntl(fd, F_GETFD) >= 0;
    return count;
}

static int at_start;

static void* keep_forking(void* unused) {
    for (int status = 0; status == 0; usleep(1000)) {
        if (fork() == 0)
            _exit(count_descriptors() != at_start);
        wait(&status);
    }
    _exit(1);
    return unused;
}

int main(void) {
    pthread_t thread;
    at_start = count_descriptors();
    pthread_create(&thread, NULL, keep_forking, NULL);
    serve_with(work);
}
