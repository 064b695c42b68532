// Locks all its memory, now and to come. With the argument "roomy" or "tight" it is an ordinary user, whose
// limit is that far above what it has. With LARGE defined, its room for new code is that of a large program.

#include "address_space.h"
#include "subject.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

enum { NOBODY = 65534 };

#ifdef LARGE
__asm__(".pushsection halo_room, \"awR\", @nobits\n.zero 60 << 20\n.popsection");
#endif

/// No value is sampled in such a process, so this gains from the processor's own instruction instead.
APART uint64_t work(int question) {
    uint64_t sum = 0;
    for (uint64_t word = question, i = 0; i < 2000; ++i, sum += word)
        word = word * 0x9e3779b97f4a7c15 + __builtin_popcountll(word);
    return sum + witness(0);
}

int main(int argc, char** argv) {
    if (argc > 1) {
        const rlim_t most = address_space() + (strcmp(argv[1], "tight") == 0 ? 1 << 20 : 5 << 19);
        if (setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){most, most}) || setuid(NOBODY))
            return 1;
    }
    if (mlockall(MCL_CURRENT | MCL_FUTURE))
        return 2;
    serve_with(work);
}
