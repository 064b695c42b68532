// With FORKS, a child takes over in phase 1.

#include "../subject.h"

#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

uint64_t work(int question);

#ifdef FORKS
static uint64_t fork_once(int question) {
    static int forked;
    int status = 0;
    if (question >= ROUND && !forked++ && fork() != 0)
        exit(wait(&status) < 0 || status != 0);
    return 0;
}
#endif

int main(void) {
#ifdef FORKS
    serve_each((uint64_t (*[])(int)){fork_once, work, NULL});
#else
    serve_with(work);
#endif
}
