#include "elsewhere.h"

#include <errno.h>

int ready;
__thread uint64_t thread_name;

int is_ready(void) {
    return ready;
}

void count_up(uint64_t* count, uint64_t step) {
    *count += step;
}

uint64_t name_of_thread(void) {
    return thread_name;
}

int error_of_thread(void) {
    return errno;
}

uint64_t weigh_apple(const struct Apple* apple) {
    return apple->weight;
}

uint64_t weigh_pear(const struct Pear* pear) {
    return pear->weight;
}

uint64_t leaf(uint64_t seed) {
    volatile uint64_t buffer[2048];
    buffer[seed % 2048] = churn(2, seed);
    return buffer[seed % 2048];
}
