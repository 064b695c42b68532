// The only loop that can be a root ends after its first iteration, and is entered again and again.

#include "subject.h"

int main(int argc, char** argv) {
    (void)argv;
    for (int question; (question = ask()) >= 0;) {
        // An array of variable length keeps a gate from this loop.
        volatile uint64_t sums[argc];
        for (int round = 0; round < argc; ++round)
            sums[round] = churn(0, question + round);
        answer(question, sums[0]);
    }
}
