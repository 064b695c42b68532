// Calls take milliseconds, other than in the last phase. In the second, the divisor alternates.

#include "subject.h"

APART uint64_t work(int question) {
    uint64_t sum = question;
    for (int round = 0; round < (question < 2 * ROUND ? 1000 : 0); ++round)
        sum = churn(0, sum);
    return sum;
}

int main(void) {
    for (int question; (question = ask()) >= 0;) {
        divisor = question >= ROUND && question % 2 == 0 ? SECOND_DIVISOR : FIRST_DIVISOR;
        answer(question, work(question));
    }
}
