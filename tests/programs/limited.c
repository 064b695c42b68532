// Lives within the memory that it had at its start, and in phase 1 locks it all as an ordinary user.

#include "address_space.h"
#include "subject.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

enum { SPARE = 1 << 20, NOBODY = 65534 };

APART uint64_t work(int question) {
    return churn(0, question);
}

int main(void) {
    const struct rlimit limit = {address_space() + SPARE, address_space() + SPARE};
    if (setrlimit(RLIMIT_AS, &limit) || setrlimit(RLIMIT_MEMLOCK, &limit) || setuid(NOBODY))
        return 1;
    int locked = 0;
    for (int question; (question = ask()) >= 0;) {
        if (question >= ROUND && !locked++ &&
            (mmap(NULL, SPARE, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) == MAP_FAILED ||
             mlockall(MCL_CURRENT | MCL_FUTURE)))
            return 2;
        answer(question, work(question));
    }
}
