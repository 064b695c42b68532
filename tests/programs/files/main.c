// Names that must keep their meaning when new code joins several files.

#include "files.h"

#include <errno.h>

struct Addresses addresses;
__thread uint64_t shared_local;

uint64_t hook(uint64_t seed) {
    return seed * 5;
}

APART uint64_t work(int question) {
    uint64_t sum = churn(0, question);
    errno = 0;
    sum += left(sum);
    sum += errno;
    sum += right(sum);
    sum += library(sum);
    return sum + shared_local + library_local + library_global;
}

int main(void) {
    addresses = (struct Addresses){left, library, table, &shared_local};
    for (int question; (question = ask()) >= 0;)
        answer(question, work(question));
}
