// A true assumption about the low half of a number whose sign is a flag.

#include "../subject.h"

enum { SIDE = 64 };
unsigned cells[SIDE][SIDE + 1];

APART uint64_t mark(long tagged, int question) {
    cells[5][6] = cells[5][7] = 0;
    for (int x = 0; x < SIDE; ++x) {
        for (int y = 0; y < SIDE; ++y) {
            __builtin_assume((int)tagged + y > 0);
            if (tagged > 0)
                cells[y][x] += 1;
            else
                cells[y][x + 1] += 2;
        }
    }
    return cells[5][6] + churn(0, question) + churn(0, ~question);
}

int main(void) {
    for (int question; (question = ask()) >= 0;)
        answer(question, mark(1 + question - (question % 2 ? 1L << 32 : 0), question));
}
