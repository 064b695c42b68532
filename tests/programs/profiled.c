// A build can learn only from a profile which way its branch and its pointer usually go. Both ways share a
// line.

#include "subject.h"

uint64_t usual_calls, rare_calls;

APART uint64_t usual(uint64_t value) {
    return value + (++usual_calls == 0);
}

APART uint64_t rare(uint64_t value) {
    return value + (++rare_calls == 0);
}

uint64_t (*volatile step)(uint64_t) = usual;

static uint64_t either(int question, uint64_t value) {
    return question == ROUND ? rare(value) : usual(value);
}

APART uint64_t work(int question) {
    return step(either(question, churn(0, question)));
}

int main(void) {
    serve_with(work);
}
