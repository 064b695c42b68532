// Gated loops that divide their own count, one of them only if the divisor is not 0.

#include <stdio.h>

static volatile unsigned settings[] = {7, 0, 5};

int main(void) {
    const unsigned slots = settings[0];
    const unsigned never = settings[1];
    const unsigned rounds = settings[2];
    unsigned sum = 1;
    for (unsigned tick = 0; tick < 20000 * rounds; ++tick) {
        if (never != 0)
            printf("%u\n", tick % never);
        for (unsigned round = 0; round < rounds; ++round)
            sum = (sum * 31 + tick % slots) ^ settings[2];
    }
    printf("%u\n", sum);
}
