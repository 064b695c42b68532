// Calls of libm whose arguments become constants in new code, and the errno that they set. The macros choose
// what the program does to the floating-point environment.

#include "modes.h"
#include "subject.h"

#include <errno.h>
#include <fenv.h>
#include <math.h>
#include <string.h>

int exponent = 2, parts = 3;

static uint64_t bits(double value) {
    uint64_t word;
    memcpy(&word, &value, sizeof word);
    return word;
}

uint64_t real_work(int question) {
    uint64_t sum = churn(0, question) + churn(0, ~question);
    const int power = exponent;
    const int count = parts;
    // libm's pow is not always the correctly rounded square.
    for (int i = 0; i < 100; ++i)
        sum += bits(pow(1 + (question * 100 + i) / 7919.0, power)) + sum / power + sum / count;
    errno = 0;
    sum += isnan(sqrt(question % 5 - 1.0)) ? errno : 1;
    sum += isinf(log(question % 3)) ? errno : 1;
    return sum + bits(1.0 / count) + bits(3e-308 / count) + bits(sinf((float)count));
}

uint64_t whole_work(int question) {
    return churn(1, question);
}

int main(void) {
#if defined(ROUNDS_UP)
    fesetround(FE_UPWARD);
#elif defined(FLUSHES_TO_ZERO)
    set_mode(MODE_FLUSH_TO_ZERO);
#endif
    serve_each((uint64_t (*[])(int)){real_work, whole_work, NULL});
#if defined(READS_FLAGS)
    return fetestexcept(FE_OVERFLOW);
#endif
}
