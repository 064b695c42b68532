// A loop over a library's small functions, which share variables with it.

#include "../subject.h"

#include <unistd.h>

extern uint64_t shared_total;
uint64_t element(uint64_t index);
uint64_t count_call(void);
uint64_t fold(uint64_t value, int rounds);
int move_option(int by);
uint64_t calls_so_far(void);

APART uint64_t work(int question) {
    uint64_t sum = witness(0);
    shared_total = 0;
    for (int round = 0; round < 50; ++round) {
        const uint64_t before = calls_so_far();
        optind = round;
        sum += move_option(question) + count_call();
        sum = fold(sum, 2 + question % 2) + optind + shared_total + calls_so_far() - before;
        for (uint64_t i = 0; i < 200; ++i)
            sum += element(i + question);
    }
    return sum;
}

int main(void) {
    serve_with(work);
}
