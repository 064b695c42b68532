#include "blas.h"

#include <math.h>

void daxpy(int n, double a, const double* x, int incx, double* y, int incy) {
    if (a == 0)
        return;
    if (incx == 1 && incy == 1) {
        for (int i = 0; i < n; i++)
            y[i] += a * x[i];
    } else {
        for (int i = 0; i < n; i++)
            y[i * incy] += a * x[i * incx];
    }
}

void dscal(int n, double a, double* x, int incx) {
    for (int i = 0; i < n; i++)
        x[i * incx] *= a;
}

int idamax(int n, const double* x, int incx) {
    int best = 0;
    for (int i = 1; i < n; i++)
        if (fabs(x[i * incx]) > fabs(x[best * incx]))
            best = i;
    return best;
}
