// Symmetric rank-k update of a lower triangle: C = alpha A A' + beta C.
#include "lap.h"

void syrk(int n, int m, double alpha, double beta, double c[n][n], double a[n][m]) {
    for (int i = 0; i < n; i++) {
        for (int j = 0; j <= i; j++)
            c[i][j] *= beta;
        for (int k = 0; k < m; k++)
            for (int j = 0; j <= i; j++)
                c[i][j] += alpha * a[i][k] * a[j][k];
    }
}

int main(int argc, char** argv) {
    int n = lap_setting(argc, argv, 1);
    int m = lap_setting(argc, argv, 2);
    int updates = lap_setting(argc, argv, 3);
    double (*a)[m] = calloc(n, sizeof *a);
    double (*c)[n] = calloc(n, sizeof *c);

    lap_ready();
    for (uint64_t lap; lap_next(&lap);) {
        lap_fill(*a, n * m, &lap);
        memset(c, 0, n * sizeof *c);
        for (int i = 0; i < updates; i++)
            syrk(n, m, lap_uniform(&lap), 0.9, c, a);
        lap_answer(lap_checksum(0, c, n * sizeof *c));
    }
}
