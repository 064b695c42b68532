// Enters sandbox.c's sandbox in phase 1. With an argument, it stops itself just before.

#include "subject.h"

#include <signal.h>

int enter_sandbox(void);

APART uint64_t work(int question) {
    return churn(0, question);
}

int main(int argc, char** argv) {
    int confined = 0;
    for (int question; (question = ask()) >= 0;) {
        if (question >= ROUND && !confined++ && ((argc > 1 && *argv[1] && raise(SIGSTOP)) || enter_sandbox()))
            return 1;
        answer(question, work(question));
    }
}
