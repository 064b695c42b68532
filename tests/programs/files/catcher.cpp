// Catches, in its hot function, what is thrown through a function in C.

extern "C" {
#include "files.h"

uint64_t relay(uint64_t seed);
}

uint64_t hook(uint64_t seed) {
    if (seed % 16 == 3)
        throw seed;
    return seed;
}

APART uint64_t work(uint64_t seed) {
    const uint64_t sum = churn(0, seed);
    try {
        return sum + relay(seed);
    } catch (uint64_t thrown) {
        return sum - thrown;
    }
}

int main() {
    for (int question; (question = ask()) >= 0;)
        answer(question, work(question));
}
