// Solves dense linear systems by Gaussian elimination with partial pivoting, column-major as in LINPACK.
#include "blas.h"
#include "lap.h"

static void swap(double* x, double* y) {
    double kept = *x;
    *x = *y;
    *y = kept;
}

static void factor(double* a, int lda, int n, int* pivots) {
    for (int k = 0; k < n - 1; k++) {
        double* column = &a[k * lda];
        int pivot = pivots[k] = k + idamax(n - k, column + k, 1);
        swap(&column[pivot], &column[k]);
        dscal(n - k - 1, -1 / column[k], column + k + 1, 1);
        for (int j = k + 1; j < n; j++) {
            double* other = &a[j * lda];
            swap(&other[pivot], &other[k]);
            daxpy(n - k - 1, other[k], column + k + 1, 1, other + k + 1, 1);
        }
    }
}

static void solve(const double* a, int lda, int n, const int* pivots, double* b) {
    for (int k = 0; k < n - 1; k++) {
        swap(&b[pivots[k]], &b[k]);
        daxpy(n - k - 1, b[k], &a[k * lda + k + 1], 1, b + k + 1, 1);
    }
    for (int k = n - 1; k >= 0; k--) {
        b[k] /= a[k * lda + k];
        daxpy(k, -b[k], &a[k * lda], 1, b, 1);
    }
}

int main(int argc, char** argv) {
    int n = lap_setting(argc, argv, 1);
    int systems = lap_setting(argc, argv, 2);
    int lda = n + 1;
    double* original = calloc(lda * n, sizeof(double));
    double* a = calloc(lda * n, sizeof(double));
    double* b = calloc(n, sizeof(double));
    int* pivots = calloc(n, sizeof(int));
    uint64_t seed = 1;
    lap_fill(original, lda * n, &seed);

    lap_ready();
    for (uint64_t lap; lap_next(&lap);) {
        uint64_t sum = 0;
        for (int i = 0; i < systems; i++) {
            memcpy(a, original, lda * n * sizeof(double));
            lap_fill(a, n, &lap);
            lap_fill(b, n, &lap);
            factor(a, lda, n, pivots);
            solve(a, lda, n, pivots, b);
            sum = lap_checksum(sum, b, n * sizeof(double));
        }
        lap_answer(sum);
    }
}
