// Uses the library until phase 1, then unloads it and keeps a buffer where it lay.

#include "files.h"

#include <dlfcn.h>
#include <string.h>
#include <sys/mman.h>

enum { SIZE = 1 << 20, FILLING = 0x55 };

struct Addresses addresses;

int main(void) {
    void* handle = dlopen("./libfiles.so", RTLD_NOW);
    addresses.library_function = (uint64_t (*)(uint64_t))dlsym(handle, "library");
    char* buffer = NULL;
    for (int question; (question = ask()) >= 0;) {
        if (question >= ROUND && !buffer) {
            char* start = (char*)((uintptr_t)addresses.library_function & -4096);
            dlclose(handle);
            buffer = mmap(start, 2 * SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
            if (buffer != start)
                return 1;
            memset(buffer, FILLING, 2 * SIZE);
        }
        answer(question, buffer ? *buffer + memcmp(buffer, buffer + 1, 2 * SIZE - 1)
                                : addresses.library_function(question));
    }
}
