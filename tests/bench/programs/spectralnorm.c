// The spectral norm of a matrix given by a formula, by the power method.
#include "lap.h"

#include <math.h>

static double element(int i, int j) {
    int denominator = (i + j) * (i + j + 1) / 2 + i + 1;
    return 1.0 / denominator;
}

void times(int n, const double* in, double* out) {
    for (int i = 0; i < n; i++) {
        out[i] = 0;
        for (int j = 0; j < n; j++)
            out[i] += element(i, j) * in[j];
    }
}

void times_transposed(int n, const double* in, double* out) {
    for (int i = 0; i < n; i++) {
        out[i] = 0;
        for (int j = 0; j < n; j++)
            out[i] += element(j, i) * in[j];
    }
}

void times_gram(int n, const double* in, double* out, double* scratch) {
    times(n, in, scratch);
    times_transposed(n, scratch, out);
}

int main(int argc, char** argv) {
    int n = lap_setting(argc, argv, 1);
    int iterations = lap_setting(argc, argv, 2);
    double* u = calloc(n, sizeof(double));
    double* v = calloc(n, sizeof(double));
    double* scratch = calloc(n, sizeof(double));

    lap_ready();
    for (uint64_t lap; lap_next(&lap);) {
        lap_fill(u, n, &lap);
        for (int i = 0; i < iterations; i++) {
            times_gram(n, u, v, scratch);
            times_gram(n, v, u, scratch);
        }
        double uv = 0;
        double vv = 0;
        for (int i = 0; i < n; i++) {
            uv += u[i] * v[i];
            vv += v[i] * v[i];
        }
        double norm = sqrt(uv / vv);
        lap_answer(lap_checksum(lap_checksum(0, &norm, sizeof norm), u, n * sizeof(double)));
    }
}
