// Two chained matrix products, D = alpha A B C + beta D, with the sizes in a struct.
#include "lap.h"

struct problem {
    int ni, nj, nk, nl;
    double *a, *b, *c, *d, *ab;
};

void chain(const struct problem* p, double alpha, double beta) {
    for (int i = 0; i < p->ni; i++) {
        for (int j = 0; j < p->nj; j++) {
            double sum = 0;
            for (int k = 0; k < p->nk; k++)
                sum += p->a[i * p->nk + k] * p->b[k * p->nj + j];
            p->ab[i * p->nj + j] = alpha * sum;
        }
    }
    for (int i = 0; i < p->ni; i++) {
        for (int l = 0; l < p->nl; l++) {
            p->d[i * p->nl + l] *= beta;
            for (int j = 0; j < p->nj; j++)
                p->d[i * p->nl + l] += p->ab[i * p->nj + j] * p->c[j * p->nl + l];
        }
    }
}

static double* random_matrix(int rows, int columns, uint64_t seed) {
    double* matrix = calloc(rows * columns, sizeof(double));
    lap_fill(matrix, rows * columns, &seed);
    return matrix;
}

int main(int argc, char** argv) {
    struct problem p;
    p.ni = lap_setting(argc, argv, 1);
    p.nj = lap_setting(argc, argv, 2);
    p.nk = lap_setting(argc, argv, 3);
    p.nl = lap_setting(argc, argv, 4);
    int products = lap_setting(argc, argv, 5);
    p.a = random_matrix(p.ni, p.nk, 1);
    p.b = random_matrix(p.nk, p.nj, 2);
    p.c = random_matrix(p.nj, p.nl, 3);
    p.d = random_matrix(p.ni, p.nl, 4);
    p.ab = random_matrix(p.ni, p.nj, 5);

    lap_ready();
    for (uint64_t lap; lap_next(&lap);) {
        lap_fill(p.d, p.ni * p.nl, &lap);
        for (int i = 0; i < products; i++)
            chain(&p, lap_uniform(&lap), 0.9);
        lap_answer(lap_checksum(0, p.d, p.ni * p.nl * sizeof(double)));
    }
}
