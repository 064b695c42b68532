// The program has a JIT of its own, as far as a debugger can tell.

#include "../subject.h"

struct {
    uint32_t version;
    uint32_t action;
    void* latest;
    void* first;
} __jit_debug_descriptor = {.version = 1};

APART void __jit_debug_register_code(void) {
    __asm__ volatile("");
}

uint64_t work(int question);

int main(void) {
    serve_with(work);
    return __jit_debug_descriptor.first != 0;
}
