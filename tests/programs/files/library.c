#include "files.h"

#include <stdlib.h>

__thread uint64_t library_local;
uint64_t library_global;

__attribute__((weak)) uint64_t hook(uint64_t seed) {
    return seed;
}

uint64_t library(uint64_t seed) {
    static __thread uint64_t calls;
    library_local = seed >> 5;
    library_global = seed >> 7;
    // Under lazy binding, the slot of this call is still unbound when the code is compiled again.
    if (++calls == 0)
        abort();
    return churn(3, seed) + hook(seed) + (addresses.library_function == library);
}
