// Results whose last bits change if a product is fused or unfused, or a sum is reordered.

#include "subject.h"

#include <string.h>

enum { SIZE = 1024 };
double a[SIZE], b[SIZE], c[SIZE];
float narrow[SIZE];
int size = SIZE;

static uint64_t bits(double value) {
    uint64_t word;
    memcpy(&word, &value, sizeof word);
    return word;
}

APART uint64_t work(int question) {
    const double scale = 1 + question / 7.0;
    for (int i = 0; i < size; ++i)
        c[i] = a[i] * scale + b[i];
    double sum = 0;
    float narrow_sum = 0;
    for (int i = 0; i < size; ++i) {
        sum += c[i] * b[i];
        narrow_sum += narrow[i] / (float)scale;
    }
    uint64_t all = 0;
    for (int i = 0; i < size; ++i)
        all += bits(c[i]);
    return all + bits(sum) + bits(narrow_sum) + churn(0, question);
}

int main(void) {
    for (int i = 0; i < SIZE; ++i) {
        a[i] = 1.0 / (i + 3);
        b[i] = (i % 2 ? -1.0 : 1.0) / (i + 7);
        narrow[i] = 1.0F / (i + 1);
    }
    for (int question; (question = ask()) >= 0;)
        answer(question, work(question));
}
