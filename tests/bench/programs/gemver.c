// A rank-2 update of a matrix, then products with its transpose and with itself: BLAS's GEMVER.
#include "lap.h"

enum { U1, V1, U2, V2, Y, Z, INPUTS };

static void gemver(int n, double alpha, double beta, double a[n][n], double in[INPUTS][n], double* x,
                   double* w) {
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++)
            a[i][j] += in[U1][i] * in[V1][j] + in[U2][i] * in[V2][j];
    for (int i = 0; i < n; i++) {
        x[i] = in[Z][i];
        for (int j = 0; j < n; j++)
            x[i] += beta * a[j][i] * in[Y][j];
    }
    for (int i = 0; i < n; i++) {
        w[i] = 0;
        for (int j = 0; j < n; j++)
            w[i] += alpha * a[i][j] * x[j];
    }
}

int main(int argc, char** argv) {
    int n = lap_setting(argc, argv, 1);
    int updates = lap_setting(argc, argv, 2);
    double (*a)[n] = calloc(n, sizeof *a);
    double (*in)[n] = calloc(INPUTS, sizeof *in);
    double* x = calloc(n, sizeof(double));
    double* w = calloc(n, sizeof(double));

    lap_ready();
    for (uint64_t lap; lap_next(&lap);) {
        uint64_t sum = 0;
        memset(a, 0, n * sizeof *a);
        for (int i = 0; i < updates; i++) {
            lap_fill(*in, INPUTS * n, &lap);
            gemver(n, 1.5, 1.2, a, in, x, w);
            sum = lap_checksum(sum, w, n * sizeof(double));
        }
        lap_answer(sum);
    }
}
