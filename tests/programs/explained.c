// Something for each kind of note. The tests know lines by their comments.

#include "subject.h"

enum { SIDE = 96 };

typedef struct {
    uint64_t unused;
    struct {
        uint64_t low;
        uint64_t high;
    } limits;
} Settings;

Settings settings;
uint32_t from[SIDE][SIDE];
uint32_t to[SIDE][SIDE];

uint64_t scramble(uint64_t value) {
    return value * 0x9e3779b97f4a7c15;
}

uint64_t (*step)(uint64_t) = scramble;

APART uint64_t divide(uint64_t seed, uint64_t parts, const Settings* given) {
    uint64_t sum = 0;
    for (int i = 0; i < 1500; ++i) {
        seed = step(seed + 1);             // indirect
        sum += seed / parts;               // argument
        sum += ~seed / given->limits.high; // field
        sum += (seed >> 1) / divisor;      // global
    }
    return sum;
}

APART void transpose(uint32_t salt) {
    for (int i = 0; i < SIDE; ++i)
        for (int j = 0; j < SIDE; ++j) // nest
            to[i][j] = from[j][i] + salt;
}

APART void fill(uint32_t* cells, int count, uint32_t salt) {
    for (int i = 0; i < count; ++i) // vector
        cells[i] = i * salt;
}

APART uint64_t work(int question) {
    uint64_t sum = witness(0);
    for (int i = 0; i < 2 + question % 2; ++i) {
        fill(from[0], SIDE * SIDE, question);
        transpose(i);
        sum += divide(question, divisor + 2, &settings) + to[question % SIDE][i];
    }
    return sum;
}

int main(void) {
    settings.limits.high = SECOND_DIVISOR;
    serve_with(work);
}
