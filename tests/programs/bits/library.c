// Knows nothing of its caller's floating-point mode. New code folds the quotients, since `parts` is a
// constant.

#include "../subject.h"

#include <math.h>
#include <string.h>

int parts = 3;

static uint64_t bits(double value) {
    uint64_t word;
    memcpy(&word, &value, sizeof word);
    return word;
}

uint64_t share_out(int question) {
    uint64_t sum = churn(0, question);
    const int count = parts;
    for (int i = 0; i < 200; ++i)
        sum += sum / count + bits(fmax(i % 2 ? 0.0 : -0.0, 0));
    return sum + bits(1.0 / count) + bits(3e-308 / count);
}
