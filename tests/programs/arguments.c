// A recursive root whose arguments and result use every part of the calling convention.

#include "subject.h"

#include <stdarg.h>

// Code that computes with AArch64's long double is declined.
#ifdef __aarch64__
typedef double Precise;
#else
typedef long double Precise;
#endif

struct Large {
    uint64_t words[5];
};

struct Mixed {
    float real;
    char letter;
    double wide;
};

APART static uint64_t total(int count, ...) {
    va_list list;
    va_start(list, count);
    uint64_t sum = 0;
    while (count--) {
        sum += va_arg(list, uint64_t);
        sum += (uint64_t)va_arg(list, double);
    }
    va_end(list);
    return sum;
}

APART Precise halve(Precise value, struct Mixed mixed) {
    return value / 2 + mixed.real + (churn(1, mixed.letter) & 0xff);
}

APART struct Large work(int depth, struct Large large, struct Mixed mixed, Precise precise, signed char a,
                        unsigned short b, unsigned __int128 c, uint64_t d, uint64_t e, float f, double g) {
    if (depth > 0)
        large = work(depth - 1, large, mixed, precise * 3, a, b, c + 1, e, d, f + 1, g);
    large.words[0] += churn(0, large.words[4]) + a + b + (uint64_t)(c >> 64) + (uint64_t)(c / (d + 1));
    large.words[1] ^= (uint64_t)(halve(precise, mixed) * (Precise)1e12);
    large.words[2] += total(2, d, (double)f, e, g + mixed.wide);
    return large;
}

static struct Large large;

APART static int serve(void) {
    const int question = ask();
    if (question < 0)
        return 0;
    large = (struct Large){{1, 2, 3, 4, question}};
    const struct Large result =
        work(question % 3, large, (struct Mixed){1.5F, 'x', question}, question / (Precise)7, -5, 60000,
             (unsigned __int128)question << 70, question, 11, 0.25F, 1e9);
    answer(question, result.words[0] + result.words[1] + result.words[2] + large.words[0]);
    return 1;
}

int main(void) {
    while (serve()) {
    }
}
