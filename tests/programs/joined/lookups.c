// Notes each dynamic look-up of a thread-local at site 4.

#define _GNU_SOURCE
#include "../subject.h"

#include <dlfcn.h>

__attribute__((force_align_arg_pointer)) void* __tls_get_addr(void* index) {
    static void* (*look_up)(void*);
    if (!look_up)
        look_up = (void* (*)(void*))dlsym(RTLD_NEXT, "__tls_get_addr");
    witness(4);
    return look_up(index);
}
