// Dense loop nests. Each can be repeated on its own output without leaving the normal numbers.
#include <math.h>
#include <stdint.h>

#define SQUARES(T) int n, T a[n][n], T b[n][n], T c[n][n]

void product_by_rows(SQUARES(double)) {
    for (int i = 0; i < n; i++) {
        for (int j = 0; j < n; j++)
            c[i][j] *= 0.5;
        for (int k = 0; k < n; k++)
            for (int j = 0; j < n; j++)
                c[i][j] += a[i][k] * b[k][j];
    }
}

void product_of_bytes(int n, int8_t a[n][n], int8_t b[n][n], int32_t c[n][n]) {
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++) {
            c[i][j] = 0;
            for (int k = 0; k < n; k++)
                c[i][j] += a[i][k] * b[k][j];
        }
}

void distances(SQUARES(double)) {
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++) {
            double sum = 0;
            for (int k = 0; k < n; k++)
                sum += (a[i][k] - b[j][k]) * (a[i][k] - b[j][k]);
            c[i][j] = sum;
        }
}

void triangular_product(SQUARES(double)) {
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++) {
            c[i][j] = b[i][j];
            for (int k = i + 1; k < n; k++)
                c[i][j] += a[k][i] * b[k][j];
        }
}

void symmetric_product(SQUARES(double)) {
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++) {
            double sum = 0;
            for (int k = 0; k < i; k++) {
                c[k][j] += b[i][j] * a[i][k];
                sum += b[k][j] * a[i][k];
            }
            c[i][j] = b[i][j] * a[i][i] + sum;
        }
}

void cholesky(SQUARES(double)) {
    for (int i = 0; i < n; i++) {
        for (int j = 0; j < i; j++) {
            c[i][j] = a[i][j];
            for (int k = 0; k < j; k++)
                c[i][j] -= c[i][k] * c[j][k];
            c[i][j] /= c[j][j];
        }
        c[i][i] = n + b[i][i];
        for (int k = 0; k < i; k++)
            c[i][i] -= c[i][k] * c[i][k];
        c[i][i] = sqrt(c[i][i]);
    }
}

void orthogonalise(SQUARES(double)) {
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++)
            c[i][j] = a[i][j];
    for (int k = 0; k < n; k++)
        for (int j = k + 1; j < n; j++) {
            b[k][j] = 0;
            for (int i = 0; i < n; i++)
                b[k][j] += c[i][k] * c[i][j];
            for (int i = 0; i < n; i++)
                c[i][j] -= c[i][k] * b[k][j] / n;
        }
}

void normal_equations(SQUARES(double)) {
    for (int j = 0; j < n; j++)
        c[0][j] = 0;
    for (int i = 0; i < n; i++) {
        c[1][i] = 0;
        for (int j = 0; j < n; j++)
            c[1][i] += a[i][j] * b[0][j];
        for (int j = 0; j < n; j++)
            c[0][j] += a[i][j] * c[1][i];
    }
}

void two_vector_products(SQUARES(double)) {
    for (int i = 0; i < n; i++) {
        double first = 0, second = 0;
        for (int j = 0; j < n; j++) {
            first += a[i][j] * c[1][j];
            second += b[i][j] * c[1][j];
        }
        c[0][i] = 1.5 * first + 1.2 * second;
    }
}

void column_moments(SQUARES(double)) {
    for (int j = 0; j < n; j++) {
        double sum = 0, squares = 0;
        for (int i = 0; i < n; i++) {
            sum += a[i][j];
            squares += a[i][j] * b[i][j];
        }
        c[0][j] = sum / n;
        c[1][j] = squares / n;
    }
}

void transposed_sum(SQUARES(double)) {
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++)
            c[i][j] = a[j][i] + b[i][j];
}

void field_steps(SQUARES(double)) {
    for (int step = 0; step < 8; step++) {
        for (int i = 1; i < n; i++)
            for (int j = 1; j < n; j++) {
                a[i][j] -= 0.5 * (c[i][j] - c[i - 1][j]);
                b[i][j] -= 0.5 * (c[i][j] - c[i][j - 1]);
            }
        for (int i = 1; i < n - 1; i++)
            for (int j = 1; j < n - 1; j++)
                c[i][j] -= 0.7 * (b[i][j + 1] - b[i][j] + a[i + 1][j] - a[i][j]);
    }
}

void relax_in_place(SQUARES(double)) {
    for (int i = 1; i < n - 1; i++)
        for (int j = 1; j < n - 1; j++)
            c[i][j] = (c[i - 1][j] + c[i][j - 1] + c[i][j + 1] + c[i + 1][j] + a[i][j] * b[i][j]) / 5;
}

void sweep_lines(SQUARES(double)) {
    for (int i = 0; i < n; i++)
        for (int j = 1; j < n; j++) {
            b[i][j] = 1 / (3 + b[i][j - 1]);
            c[i][j] = (a[j][i] - c[i][j - 1]) * b[i][j];
        }
}

void diffuse_cube(int size, const double* from, const double* heat, double* to) {
    int n = size / 6;
    for (int i = 1; i < n - 1; i++)
        for (int j = 1; j < n - 1; j++)
            for (int k = 1; k < n - 1; k++) {
                int at = (i * n + j) * n + k;
                to[at] = heat[at] + 0.125 * (from[at - n * n] + from[at + n * n] + from[at - n] +
                                             from[at + n] + from[at - 1] + from[at + 1] - 6 * from[at]);
            }
}

void filter(int n, const double* signal, const double* taps, double* out) {
    for (int i = 0; i < n * (n - 1); i++) {
        double sum = 0;
        for (int tap = 0; tap < n / 8; tap++)
            sum += taps[tap] * signal[i + tap];
        out[i] = sum;
    }
}

void erode(SQUARES(uint8_t)) {
    int reach = n / 100;
    for (int y = reach; y < n - reach; y++)
        for (int x = reach; x < n - reach; x++) {
            uint8_t least = b[y][x];
            for (int dy = -reach; dy <= reach; dy++)
                for (int dx = -reach; dx <= reach; dx++)
                    least = a[y + dy][x + dx] < least ? a[y + dy][x + dx] : least;
            c[y][x] = least;
        }
}

void best_splits(SQUARES(int32_t)) {
    for (int i = n - 1; i >= 0; i--)
        for (int j = i; j < n; j++) {
            int best = (a[i][j] ^ b[i][j]) & 15;
            for (int k = i; k < j; k++)
                best = c[i][k] + c[k + 1][j] > best ? c[i][k] + c[k + 1][j] : best;
            c[i][j] = best;
        }
}

void potentials(int n, const double* points, const double* charges, double* out) {
    for (int i = 0; i < n; i++) {
        double sum = 0;
        for (int j = 0; j < n; j++) {
            double dx = points[2 * i] - points[2 * j], dy = points[2 * i + 1] - points[2 * j + 1];
            sum += charges[j] / (dx * dx + dy * dy + 0.01);
        }
        out[i] = sum;
    }
}

void polynomials(int n, const double* x, const double* coefficients, double* out) {
    for (int i = 0; i < n * n; i++) {
        double value = 0;
        for (int power = 0; power < n / 16; power++)
            value = value * x[i] + coefficients[power];
        out[i] = value;
    }
}
