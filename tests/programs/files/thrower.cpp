// Throws through the library, which is C and knows nothing of exceptions.

extern "C" {
#include "files.h"
}

Addresses addresses;

uint64_t hook(uint64_t seed) {
    if (seed % 16 == 3)
        throw seed;
    return seed;
}

int main() {
    for (int question; (question = ask()) >= 0;) {
        try {
            answer(question, library(question));
        } catch (uint64_t thrown) {
            answer(question, thrown);
        }
    }
}
