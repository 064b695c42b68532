// The level-1 BLAS routines that LINPACK's solver needs.
#pragma once

void daxpy(int n, double a, const double* x, int incx, double* y, int incy);
void dscal(int n, double a, double* x, int incx);
int idamax(int n, const double* x, int incx);
