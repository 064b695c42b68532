// A chain of calls for debuggers and profilers to name: work, middle, inner. The tests know the line of each
// call by its comment.

#include "../subject.h"

uint64_t middle(uint64_t seed);

APART uint64_t work(int question) {
    uint64_t sum = 0;
    for (int i = 0; i < 3 + question % 2; ++i)
        sum += middle(question + i); // in work
    return sum;
}
