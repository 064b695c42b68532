// Looks at what the other files leave in memory and in registers. Built without a stack protector.

#include "border.h"

#include <setjmp.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

static const volatile unsigned char* last_key;

void fill_key(unsigned char* key) {
    last_key = memset(key, KEY_BYTE, KEY_SIZE);
}

int key_is_left(void) {
    int left = 1;
    for (int i = KEY_SIZE / 4; i < KEY_SIZE / 2; ++i)
        left &= last_key[i] == KEY_BYTE;
    return left;
}

// A collector of one box, which lives while its caller's frame or a saved register points to it.
static struct Box boxes[4096];
static uint64_t content;
static unsigned newest;

struct Box* new_box(void) {
    newest = (newest + 1) % 4096;
    content = 1;
    boxes[newest].content = &content;
    return &boxes[newest];
}

void collect(void) {
    __builtin_unwind_init();
    const volatile uintptr_t* frame = __builtin_frame_address(0);
    for (int i = -5; i < 64; ++i)
        if (frame[i] == (uintptr_t)&boxes[newest])
            return;
    content = 0;
}

static enum { UNHARMED, FLIPPED, OVERRUN } harm;
static int failed_canaries;
static jmp_buf canary_escape;

static void flip_reference(void) {
#ifdef __aarch64__
    extern uintptr_t reference __asm__("__stack_chk_guard");
    mprotect((void*)((uintptr_t)&reference & -(uintptr_t)getpagesize()), 1, PROT_READ | PROT_WRITE);
    reference = ~reference;
#else
    __asm__ volatile("notq %%fs:40" ::: "memory");
#endif
}

void change_canary(char* buffer) {
    buffer[0] = 0;
    if (harm == FLIPPED)
        flip_reference();
    for (int at = 0; at < 40 && harm == OVERRUN; ++at)
        buffer[at] = 1;
}

void __stack_chk_fail(void) {
    if (harm == FLIPPED)
        flip_reference();
    ++failed_canaries;
    longjmp(canary_escape, 1);
}

int notices_a_changed_canary(uint64_t (*work)(int), int question) {
    failed_canaries = 0;
    harm = question % 16 ? FLIPPED : OVERRUN;
    if (setjmp(canary_escape) == 0)
        work(question);
    harm = UNHARMED;
    return failed_canaries;
}

uint64_t nanoseconds(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000000000ULL + time.tv_nsec;
}
