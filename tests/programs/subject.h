#pragma once

// What all test programs share. A program answers numbered questions, and each answer depends on the question
// alone. Its plain build records the answers on a board, a file that the test maps too, and the build under
// test is held to them. subject.c is never compiled with -fhalo.

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define APART __attribute__((noinline))
#define EXPORTED __attribute__((visibility("default")))

enum { ROUND = 64, PHASES = 3, QUESTIONS = ROUND * PHASES, SITES = 16 };
enum { FIRST_DIVISOR = 1000003, SECOND_DIVISOR = 7368787, THIRD_DIVISOR = 15485863 };

struct Site {
    int pid;
    uintptr_t code; ///< where witness() last returned to
};

struct Board {
    uint64_t asked;
    uint64_t limit; ///< of `asked`; the program ends there
    int recording;
    int phase; ///< which round of questions is repeated
    uint64_t wrong;
    uint64_t answers[QUESTIONS];
    struct Site sites[SITES];
};

/// The next question, or -1 when the program should end.
EXPORTED int ask(void);
EXPORTED void answer(int question, uint64_t value);
/// Answers each question with the sum of `works`, which ends with null. No gate lies above them, so each that
/// is hot becomes a root.
EXPORTED void serve_each(uint64_t (*const* works)(int question));
EXPORTED void serve_with(uint64_t (*work)(int question));
/// Notes on the board which code called it. Returns 0.
EXPORTED uint64_t witness(unsigned site);

/// FIRST_DIVISOR, unless the program changes it.
EXPORTED extern uint64_t divisor;

/// Work that knowing `divisor` makes several times faster, so the function around it will get new code.
static inline __attribute__((always_inline)) uint64_t churn(unsigned site, uint64_t seed) {
    const uint64_t by = divisor;
    uint64_t sum = 0;
    for (int i = 0; i < 2000; ++i) {
        seed += 0x9e3779b97f4a7c15;
        sum += seed / by;
#ifdef __aarch64__
        // A division is cheap there, and in an emulator. These fold into none.
        sum += seed / by / by / by / by / by / by / by / by;
#endif
    }
    return sum + witness(site);
}

#ifdef __cplusplus
}
#endif
