#include "subject.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

uint64_t divisor = FIRST_DIVISOR;

static volatile struct Board* board;
static int pid;

static void begin_process(void) {
    pid = getpid();
    alarm(240); // in case the test has died
}

__attribute__((constructor)) static void open_board(void) {
    const int file = open("board", O_RDWR);
    board = mmap(NULL, sizeof *board, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    if (board == MAP_FAILED) {
        perror("board");
        exit(1);
    }
    close(file);
    begin_process();
    pthread_atfork(NULL, NULL, begin_process);
}

int ask(void) {
    const uint64_t count = __atomic_fetch_add(&board->asked, 1, __ATOMIC_RELAXED);
    if (count >= board->limit)
        return -1;
    return board->recording ? count : count % ROUND + (uint64_t)board->phase * ROUND;
}

void answer(int question, uint64_t value) {
    if (board->recording)
        board->answers[question] = value;
    else if (board->answers[question] != value)
        __atomic_fetch_add(&board->wrong, 1, __ATOMIC_RELAXED);
}

void serve_each(uint64_t (*const* works)(int question)) {
    for (int question; (question = ask()) >= 0;) {
        uint64_t sum = 0;
        for (int i = 0; works[i]; ++i)
            sum = sum * 3 + works[i](question);
        answer(question, sum);
    }
}

void serve_with(uint64_t (*work)(int question)) {
    serve_each((uint64_t (*[])(int)){work, NULL});
}

uint64_t witness(unsigned site) {
    board->sites[site].code = (uintptr_t)__builtin_return_address(0);
    board->sites[site].pid = pid;
    return 0;
}
