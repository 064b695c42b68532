// Control that does not follow calls and returns: computed goto, longjmp and backtrace.

#include "subject.h"

#include <execinfo.h>
#include <setjmp.h>

static jmp_buf escape;
static uint64_t carried;
static void* outermost;

static void* outermost_frame(void) {
    void* frames[32];
    return frames[backtrace(frames, 32) - 1];
}

APART uint64_t interpret(const unsigned char* code, uint64_t value) {
    static const void* const labels[] = {&&add, &&mix, &&end};
    goto* labels[*code++];
add:
    value += 3;
    goto* labels[*code++];
mix:
    value = churn(1, value);
    goto* labels[*code++];
end:
    return value;
}

APART uint64_t leave(int question, uint64_t value) {
    carried = churn(2, value);
    if (question % 16 == 1)
        carried += outermost_frame() == outermost;
    if (question % 5 == 0)
        longjmp(escape, 1);
    return carried + 1;
}

unsigned char program[] = {0, 1, 0, 0, 1, 0, 2};

APART uint64_t work(int question) {
    return leave(question, interpret(program + question % 3, churn(0, question))) + 1;
}

APART static uint64_t guard(int question) {
    if (setjmp(escape))
        return carried;
    return work(question);
}

int main(void) {
    outermost = outermost_frame();
    for (int question; (question = ask()) >= 0;)
        answer(question, guard(question));
}
