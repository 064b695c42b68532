// Vectors that an inner loop carries, and that are then stored at unaligned addresses. Polly can keep such a
// value in the element that it will end up in, and must not take that for aligned.

#include <stdio.h>

typedef unsigned vector __attribute__((vector_size(16)));
typedef vector loose_vector __attribute__((aligned(1)));

static volatile int settings[] = {24, 10};

__attribute__((noinline)) void scramble(loose_vector* out, int blocks, int rounds, unsigned key) {
    for (int block = 0; block < blocks; block++) {
        vector state = {key, block, 2, 3};
        for (int round = 0; round < rounds; round++)
            state = (state + key) ^ state >> 3;
        out[block] = state;
    }
}

int main(void) {
    static _Alignas(16) unsigned char bytes[512];
    unsigned sum = 0;
    for (unsigned key = 0; key < 2000; key++) {
        scramble((loose_vector*)(bytes + 1 + key % 15), settings[0], settings[1], key);
        sum = sum * 31 + bytes[key % sizeof bytes];
    }
    printf("%u\n", sum);
}
