// The covariance matrix of a table of samples, with the sizes and arrays in globals.
#include "lap.h"

static int samples, features;
static double *data, *centred, *mean, *covariance;

static void analyse(void) {
    for (int j = 0; j < features; j++) {
        mean[j] = 0;
        for (int i = 0; i < samples; i++)
            mean[j] += data[i * features + j];
        mean[j] /= samples;
    }
    for (int i = 0; i < samples; i++)
        for (int j = 0; j < features; j++)
            centred[i * features + j] = data[i * features + j] - mean[j];
    for (int i = 0; i < features; i++) {
        for (int j = i; j < features; j++) {
            covariance[i * features + j] = 0;
            for (int k = 0; k < samples; k++)
                covariance[i * features + j] += centred[k * features + i] * centred[k * features + j];
            covariance[i * features + j] /= samples - 1;
            covariance[j * features + i] = covariance[i * features + j];
        }
    }
}

int main(int argc, char** argv) {
    samples = lap_setting(argc, argv, 1);
    features = lap_setting(argc, argv, 2);
    int tables = lap_setting(argc, argv, 3);
    data = calloc(samples * features, sizeof(double));
    centred = calloc(samples * features, sizeof(double));
    mean = calloc(features, sizeof(double));
    covariance = calloc(features * features, sizeof(double));
    uint64_t seed = 1;
    lap_fill(data, samples * features, &seed);

    lap_ready();
    for (uint64_t lap; lap_next(&lap);) {
        uint64_t sum = 0;
        for (int i = 0; i < tables; i++) {
            lap_fill(data, features, &lap);
            analyse();
            sum = lap_checksum(sum, covariance, features * features * sizeof(double));
        }
        lap_answer(sum);
    }
}
