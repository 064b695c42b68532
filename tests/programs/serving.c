// Nests of loops that no thread begins with. Only the names of those that should get a gate start with
// "serves". It is compiled, and never run.

#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/select.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define NEST static __attribute__((noinline)) void

struct Node {
    struct Node* next;
};

unsigned cells[1000];
int size;
int stopped;
int position;
struct Node* list;

int next_job_from_some_library(void);

static inline __attribute__((always_inline)) void work(unsigned seed) {
    for (int i = 0; i < size; ++i)
        cells[i] = cells[i] * 31 + seed;
}

NEST serves_read(int file) {
    for (char byte; read(file, &byte, 1) == 1;)
        work(byte);
}

NEST serves_fgets(void) {
    for (char line[32]; fgets(line, sizeof line, stdin);)
        work(line[0]);
}

NEST serves_recvmsg(int socket) {
    for (struct msghdr message = {0}; recvmsg(socket, &message, 0) > 0;)
        work(message.msg_flags);
}

NEST serves_select(int file) {
    for (fd_set ready = {0};;) {
        FD_SET(file, &ready);
        if (select(file + 1, &ready, NULL, NULL, NULL) < 0)
            return;
        work(file);
    }
}

NEST serves_epoll_pwait(int epoll) {
    while (!stopped) {
        struct epoll_event events[8];
        const int count = epoll_pwait(epoll, events, 8, -1, NULL);
        for (int i = 0; i < count; ++i) {
            work(events[i].events);
            if (events[i].events & EPOLLHUP)
                stopped = 1;
        }
    }
}

NEST serves_a_system_call(int file) {
    for (char byte; syscall(SYS_read, file, &byte, 1) == 1;)
        work(byte);
}

NEST serves_a_library(void) {
    for (int job; (job = next_job_from_some_library()) >= 0;)
        work(job);
}

static __attribute__((noinline)) int is_ready(int file) {
    return poll(&(struct pollfd){file, POLLIN, 0}, 1, -1) == 1;
}

NEST serves_through_a_wrapper(int file) {
    while (is_ready(file))
        work(file);
}

NEST serves_until_a_deadline(long seconds) {
    for (long spent = 0; spent < seconds;) {
        struct timespec before, after;
        clock_gettime(CLOCK_MONOTONIC, &before);
        work(spent);
        clock_gettime(CLOCK_MONOTONIC, &after);
        spent += after.tv_sec - before.tv_sec;
    }
}

NEST counts_and_checks_for_errors(int file, int rounds) {
    for (int round = 0, failed = 0; round < rounds && !failed; ++round) {
        work(round);
        failed = write(file, cells, sizeof cells) < 0;
    }
}

NEST counts_in_memory(int rounds) {
    for (; position < rounds; ++position) {
        work(position);
        puts("done");
    }
}

NEST walks_a_list(void) {
    for (const struct Node* node = list; node && puts("next") >= 0; node = node->next)
        work(1);
}

NEST only_allocates(void) {
    while (cells[size] != 0 && (list = malloc(sizeof *list)))
        work(strlen((const char*)cells));
}

NEST holds_no_other_loop(int file) {
    for (char byte; read(file, &byte, 1) == 1;)
        ++cells[0];
}

int main(int count, char** arguments) {
    while (*arguments++) {
        serves_read(count);
        serves_fgets();
        serves_recvmsg(count);
        serves_select(count);
        serves_epoll_pwait(count);
        serves_a_system_call(count);
        serves_a_library();
        serves_through_a_wrapper(count);
        serves_until_a_deadline(count);
        counts_and_checks_for_errors(count, count);
        counts_in_memory(count);
        walks_a_list();
        only_allocates();
        holds_no_other_loop(count);
    }
}
