// Each call takes milliseconds. After the first phase, every second has another divisor.

#include "subject.h"

APART uint64_t work(int question) {
    uint64_t sum = question;
    for (int round = 0; round < 1000; ++round)
        sum = churn(0, sum);
    return sum;
}

int main(void) {
    for (int question; (question = ask()) >= 0;) {
        divisor = question >= ROUND && question % 2 == 0 ? SECOND_DIVISOR : FIRST_DIVISOR;
        answer(question, work(question));
    }
}
