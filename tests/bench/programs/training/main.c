// Serves laps of the function that -DWORK names. Its arguments are the size and the calls in a lap. With
// -DSINGLE, its data are floats.
#include "lap.h"

// Three squares of doubles, which a function may also use as other types. It leaves its answer in the last.
void WORK(int n, void* a, void* b, void* c);

int main(int argc, char** argv) {
    int n = lap_setting(argc, argv, 1);
    int calls = lap_setting(argc, argv, 2);
    size_t count = (size_t)n * n;
    double* a = calloc(3 * count + 64, sizeof(double));
    double* b = a + count + 24;
    double* c = b + count + 24;

    lap_ready();
    for (uint64_t lap; lap_next(&lap);) {
#ifdef SINGLE
        for (size_t i = 0; i < 2 * (3 * count + 64); i++)
            ((float*)a)[i] = (float)(lap_uniform(&lap) - 0.5);
#else
        lap_fill(a, 3 * count + 64, &lap);
#endif
        for (int call = 0; call < calls; call++)
            WORK(n, a, b, c);
        lap_answer(lap_checksum(0, c, count * sizeof(double)));
    }
}
