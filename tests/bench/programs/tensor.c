// Contracts the last axis of a three-way tensor with a matrix, in place.
#include "lap.h"

void contract(int nr, int nq, int np, double a[nr][nq][np], double basis[np][np], double* row) {
    for (int r = 0; r < nr; r++) {
        for (int q = 0; q < nq; q++) {
            for (int p = 0; p < np; p++) {
                row[p] = 0;
                for (int s = 0; s < np; s++)
                    row[p] += a[r][q][s] * basis[s][p];
            }
            for (int p = 0; p < np; p++)
                a[r][q][p] = row[p];
        }
    }
}

int main(int argc, char** argv) {
    int nr = lap_setting(argc, argv, 1);
    int nq = lap_setting(argc, argv, 2);
    int np = lap_setting(argc, argv, 3);
    int contractions = lap_setting(argc, argv, 4);
    double (*a)[nq][np] = calloc(nr, sizeof *a);
    double (*basis)[np] = calloc(np, sizeof *basis);
    double* row = calloc(np, sizeof(double));

    lap_ready();
    for (uint64_t lap; lap_next(&lap);) {
        lap_fill(**a, nr * nq * np, &lap);
        lap_fill(*basis, np * np, &lap);
        for (int i = 0; i < contractions; i++)
            contract(nr, nq, np, a, basis, row);
        lap_answer(lap_checksum(0, a, nr * sizeof *a));
    }
}
