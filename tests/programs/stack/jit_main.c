// The program has a JIT of its own, as far as a debugger can tell.

#include "../subject.h"

struct {
    uint32_t version;
    uint32_t action;
    void* latest;
    void* first;
} own_list __asm__("__jit_debug_descriptor") = {.version = 1};

void own_hook(void) __asm__("__jit_debug_register_code");

APART void own_hook(void) {
    __asm__ volatile("");
}

uint64_t work(int question);

int main(void) {
    serve_with(work);
    return own_list.first != 0;
}
