// Two roots, of which the cooler calls the hotter.

#include "subject.h"

APART static uint64_t inner(int question) {
    return churn(0, question) + churn(0, question + 3) + churn(0, question + 4);
}

APART static uint64_t outer(int question) {
    return inner(question + 1) + churn(1, question) + churn(1, question + 2) + churn(1, question + 5);
}

int main(void) {
    serve_each((uint64_t (*[])(int)){inner, inner, inner, inner, inner, outer, 0});
}
