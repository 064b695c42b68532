// A process to look at. It sets up what its argument names, writes a byte, and keeps going until killed.
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <time.h>
#include <unistd.h>

#define FRAME __attribute__((noinline, disable_tail_calls))

const char greeting[] = "a known constant";
char large_bss[8 << 20];
static volatile int sink;

static void ready(void) {
    if (write(STDOUT_FILENO, "", 1) != 1)
        abort();
}

FRAME int compare(const void* a, const void* b) {
    for (int i = 0; i < 1000; i++)
        sink = i;
    return *(const int*)a - *(const int*)b;
}

// An array of variable length makes the frame depend on rbp.
FRAME void sort_some(int count) {
    int numbers[count];
    for (int i = 0; i < count; i++)
        numbers[i] = i * 7919 % count;
    qsort(numbers, count, sizeof *numbers, compare);
}

FRAME void enter_kernel(void) {
    sink = (int)getrandom(large_bss, 1 << 16, 0);
}

FRAME void read_clock(void) {
    struct timespec now;
    for (int i = 0; i < 1000; i++)
        clock_gettime(CLOCK_MONOTONIC, &now);
}

static void run_generated_code(void) {
    static const unsigned char jump_to_itself[] = {0xeb, 0xfe};
    void* page = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(page, jump_to_itself, sizeof jump_to_itself);
    ((void (*)(void))page)();
}

FRAME void* work(void* mode) {
    ready();
    for (;;) {
        if (strcmp(mode, "kernel") == 0)
            enter_kernel();
        else if (strcmp(mode, "clock") == 0)
            read_clock();
        else if (strcmp(mode, "generated") == 0)
            run_generated_code();
        else if (strcmp(mode, "idle") == 0)
            pause();
        else
            sort_some(50 + (sink & 1));
    }
}

// A join would return while the leader still has its memory, and so its files in /proc.
static void* outlive_leader(void* mode) {
    while (access("/proc/self/exe", F_OK) == 0)
        usleep(1000);
    return work(mode);
}

static void* wait_forever(void* unused __attribute__((unused))) {
    for (;;)
        pause();
}

int main(int count, char** arguments) {
    if (count != 2)
        return 2;
    if (strcmp(arguments[1], "leaderless") == 0) {
        for (int i = 0; i < 4; i++) {
            pthread_t thread;
            pthread_create(&thread, NULL, i == 0 ? outlive_leader : wait_forever, arguments[1]);
        }
        pthread_exit(NULL);
    }
    work(arguments[1]);
}
