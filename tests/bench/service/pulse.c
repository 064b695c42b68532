// Usage: pulse DIVISOR PAUSE_MS [ROUNDS]
// A service that works for some 100 us and then pauses. It ends with its input, or after ROUNDS.

#include <poll.h>
#include <stdint.h>
#include <stdlib.h>

uint64_t divisor;

__attribute__((noinline)) uint64_t beat(uint64_t seed) {
    uint64_t sum = 0;
    for (int i = 0; i < 20000; ++i) {
        seed += 0x9e3779b97f4a7c15;
        sum += seed / divisor;
    }
    return sum;
}

int main(int argc, char** argv) {
    if (argc < 3)
        return 2;
    divisor = strtoull(argv[1], NULL, 10);
    const int pause_ms = (int)strtol(argv[2], NULL, 10);
    uint64_t rounds = argc > 3 ? strtoull(argv[3], NULL, 10) : UINT64_MAX;
    struct pollfd input = {.fd = 0, .events = POLLIN};
    const uint64_t expected = beat(rounds);
    for (volatile uint64_t seed = rounds; rounds-- > 0 && poll(&input, 1, pause_ms) == 0;)
        if (beat(seed) != expected)
            return 1;
}
