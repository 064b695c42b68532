// Uses the library until phase 1, then unloads it and keeps a buffer just where it lay.

#define _GNU_SOURCE
#include "files.h"

#include <dlfcn.h>
#include <string.h>
#include <sys/mman.h>

enum { FILLING = 0x55 };

struct Addresses addresses;

int main(void) {
    void* handle = dlopen("./libfiles.so", RTLD_NOW);
    addresses.library_function = (uint64_t (*)(uint64_t))dlsym(handle, "library");
    struct dl_find_object library;
    _dl_find_object((void*)addresses.library_function, &library);
    char* const start = library.dlfo_map_start;
    const size_t size = (char*)library.dlfo_map_end - start;
    for (int question; (question = ask()) >= 0;) {
        if (question >= ROUND && handle) {
            if (dlclose(handle) ||
                mmap(start, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) != start)
                return 1;
            handle = NULL;
            memset(start, FILLING, size);
        }
        answer(question, handle ? addresses.library_function(question)
                                : *start + (memcmp(start, start + 1, size - 1) != 0));
    }
}
