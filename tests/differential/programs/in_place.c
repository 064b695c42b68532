// A nest over arrays whose pointers lie in one struct, and which are often the same array.

#include <stdio.h>

struct job {
    unsigned *from, *to;
};

__attribute__((noinline)) void smear(const struct job* job) {
    if (!job)
        return;
    const unsigned* from = job->from;
    unsigned* to = job->to;
    for (long i = 0; i < 60; i++)
        for (long j = 0; j < 60; j++)
            to[j * 64 + i] += from[i * 64 + j] + from[i] + 1;
}

int main(void) {
    static unsigned arrays[2][64 * 64];
    for (int call = 0; call < 400; call++) {
        smear(&(struct job){arrays[call % 3 == 0], arrays[0]});
        unsigned sum = 0;
        for (int i = 0; i < 64 * 64; i++)
            sum = sum * 31 + arrays[0][i];
        printf("%x\n", sum);
    }
}
