// A loop over a library's small functions, which share variables with it.

#include "../subject.h"

#include <unistd.h>

extern uint64_t shared_total;
uint64_t element(uint64_t index);
uint64_t count_call(void);
int move_option(int by);
uint64_t calls_so_far(void);

APART uint64_t work(int question) {
    const uint64_t before = calls_so_far();
    uint64_t sum = witness(0);
    shared_total = 0;
    for (int round = 0; round < 50; ++round) {
        optind = round;
        sum += move_option(question) + count_call();
        sum = sum * 3 + optind + shared_total;
        for (uint64_t i = 0; i < 200; ++i)
            sum += element(i + question);
    }
    return sum + calls_so_far() - before;
}

int main(void) {
    serve_with(work);
}
