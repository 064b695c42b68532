// Works with a key that never changes. In phase 1 it answers whether other keys take as many instructions.
// With an argument, it keeps a divisor in locked or in undumpable memory.

#include "secrets.h"

#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

static volatile uint32_t hidden_key = ~KEY, hidden_divisor = ~LOCKED_DIVISOR;
uint64_t words[32];
static uint64_t* guarded;

APART uint64_t encrypt_with(uint32_t key, int question) {
    uint64_t sum = churn(0, question);
    for (int round = 0; round < (counts_steps ? 1 : 20); ++round) {
        start_counting();
        for (int i = 0; i < 32; ++i) {
            const uint64_t product = (words[i] + sum) * key;
            sum += choose(key & 1, product, (product >> (key & 31)) * product ^ i);
        }
        stop_counting();
    }
    // Its outcome steers a branch, but the key itself does not.
    if (key == 0)
        sum += witness(1);
    return sum;
}

static uint64_t steps_with(uint32_t key) {
    counts_steps = 1;
    volatile uint64_t result = encrypt_with(key, 0);
    (void)result;
    counts_steps = 0;
    return steps;
}

static uint64_t uses_a_key(int question) {
    const uint32_t key = ~hidden_key;
    if (question != ROUND)
        return encrypt_with(key, question);
    return steps_with(key) == steps_with(key + 1) && steps_with(key) == steps_with(key + 2);
}

APART uint64_t divide_by(uint64_t modulus, int question) {
    uint64_t sum = witness(0);
    for (int i = 0; i < 2000; ++i)
        sum += (question + i) * 0x9e3779b97f4a7c15 % modulus;
    return sum;
}

int main(int argc, char** argv) {
    if (argc == 1) {
        for (int question; (question = ask()) >= 0;)
            answer(question, uses_a_key(question));
        return 0;
    }
    guarded = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    // As a library would do it, unseen by the program's own imports.
    if (strcmp(argv[1], "locked") == 0 ? syscall(SYS_mlock, guarded, 4096)
                                       : madvise(guarded, 4096, MADV_DONTDUMP))
        return 1;
    *guarded = ~hidden_divisor;
    for (int question; (question = ask()) >= 0;)
        answer(question, divide_by(*guarded, question));
}
