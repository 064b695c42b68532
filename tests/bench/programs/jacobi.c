// Jacobi relaxation of a square grid with a five-point stencil.
#include "lap.h"

static void sweep(int n, const double* from, double* to) {
    for (int i = 1; i < n - 1; i++)
        for (int j = 1; j < n - 1; j++)
            to[i * n + j] = 0.2 * (from[i * n + j] + from[i * n + j - 1] + from[i * n + j + 1] +
                                   from[(i - 1) * n + j] + from[(i + 1) * n + j]);
}

void relax(int n, int steps, double* grid, double* scratch) {
    for (int step = 0; step < steps; step++) {
        sweep(n, grid, scratch);
        sweep(n, scratch, grid);
    }
}

int main(int argc, char** argv) {
    int n = lap_setting(argc, argv, 1);
    int steps = lap_setting(argc, argv, 2);
    int frames = lap_setting(argc, argv, 3);
    double* grid = calloc(n * n, sizeof(double));
    double* scratch = calloc(n * n, sizeof(double));

    lap_ready();
    for (uint64_t lap; lap_next(&lap);) {
        lap_fill(grid, n * n, &lap);
        memcpy(scratch, grid, n * n * sizeof(double));
        for (int frame = 0; frame < frames; frame++)
            relax(n, steps, grid, scratch);
        lap_answer(lap_checksum(0, grid, n * n * sizeof(double)));
    }
}
