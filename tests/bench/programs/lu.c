// Doolittle's LU decomposition in place. The matrices are diagonally dominant, so it needs no pivoting.
#include "lap.h"

void decompose(int n, double a[n][n]) {
    for (int i = 0; i < n; i++) {
        for (int j = 0; j < i; j++) {
            for (int k = 0; k < j; k++)
                a[i][j] -= a[i][k] * a[k][j];
            a[i][j] /= a[j][j];
        }
        for (int j = i; j < n; j++)
            for (int k = 0; k < i; k++)
                a[i][j] -= a[i][k] * a[k][j];
    }
}

int main(int argc, char** argv) {
    int n = lap_setting(argc, argv, 1);
    int matrices = lap_setting(argc, argv, 2);
    double (*original)[n] = calloc(n, sizeof *original);
    double (*a)[n] = calloc(n, sizeof *a);
    uint64_t seed = 1;
    lap_fill(*original, n * n, &seed);

    lap_ready();
    for (uint64_t lap; lap_next(&lap);) {
        uint64_t sum = 0;
        for (int matrix = 0; matrix < matrices; matrix++) {
            memcpy(a, original, n * sizeof *a);
            for (int i = 0; i < n; i++)
                a[i][i] = n + lap_uniform(&lap);
            decompose(n, a);
            sum = lap_checksum(sum, a, n * sizeof *a);
        }
        lap_answer(sum);
    }
}
