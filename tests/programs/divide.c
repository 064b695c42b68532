// The simplest program that Halo speeds up. Its divisor is stable, then has another value, then one of three.

#include "subject.h"

APART uint64_t work(int question) {
    return churn(0, question);
}

// Others may call this, so its loop gets no gate. With one, it would become a second section now and then.
#ifdef WITH_LOOP_GATE
static void serve(void);
#endif
APART void serve(void) {
    static const uint64_t divisors[] = {FIRST_DIVISOR, SECOND_DIVISOR, THIRD_DIVISOR};
    for (int question; (question = ask()) >= 0;) {
        const int phase = question / ROUND;
        divisor = divisors[phase < 2 ? phase : question % 3];
        answer(question, work(question));
    }
}

int main(void) {
    serve();
}
