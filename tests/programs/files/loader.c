// Loads the library by dlopen, and loads it anew whenever the phase changes.

#include "files.h"

#include <dlfcn.h>
#include <stddef.h>

struct Addresses addresses;

int main(void) {
    void* handle = NULL;
    int phase = -1;
    for (int question; (question = ask()) >= 0;) {
        if (question / ROUND != phase) {
            phase = question / ROUND;
            if (handle)
                dlclose(handle);
            handle = dlopen("./libfiles.so", RTLD_LAZY);
            addresses.library_function = (uint64_t (*)(uint64_t))dlsym(handle, "library");
        }
        answer(question, addresses.library_function(question));
    }
}
