// Renders tiles of fractal gradient noise, after Perlin's "Improving Noise".
#include "lap.h"

#include <math.h>

static int permutation[512];
static int octaves;

static double fade(double t) {
    return t * t * t * (t * (t * 6 - 15) + 10);
}

static double mix(double t, double a, double b) {
    return a + t * (b - a);
}

static double gradient(int hash, double x, double y, double z) {
    int h = hash & 15;
    double u = h < 8 ? x : y;
    double v = h < 4 ? y : (h == 12 || h == 14 ? x : z);
    return (h & 1 ? -u : u) + (h & 2 ? -v : v);
}

static int corner(int x, int y, int z) {
    return permutation[permutation[permutation[x] + y] + z];
}

static double face(int cx, int cy, int cz, double x, double y, double z) {
    double u = fade(x);
    double near =
        mix(u, gradient(corner(cx, cy, cz), x, y, z), gradient(corner(cx + 1, cy, cz), x - 1, y, z));
    double far = mix(u, gradient(corner(cx, cy + 1, cz), x, y - 1, z),
                     gradient(corner(cx + 1, cy + 1, cz), x - 1, y - 1, z));
    return mix(fade(y), near, far);
}

static double noise(double x, double y, double z) {
    int cx = (int)floor(x) & 255;
    int cy = (int)floor(y) & 255;
    int cz = (int)floor(z) & 255;
    x -= floor(x);
    y -= floor(y);
    z -= floor(z);
    return mix(fade(z), face(cx, cy, cz, x, y, z), face(cx, cy, cz + 1, x, y, z - 1));
}

static void render(double* tile, int size, double depth) {
    for (int row = 0; row < size; row++) {
        for (int column = 0; column < size; column++) {
            double value = 0;
            double frequency = 1;
            for (int octave = 0; octave < octaves; octave++) {
                value +=
                    noise(frequency * column / size, frequency * row / size, frequency * depth) / frequency;
                frequency *= 2;
            }
            tile[row * size + column] = value;
        }
    }
}

int main(int argc, char** argv) {
    int size = lap_setting(argc, argv, 1);
    octaves = lap_setting(argc, argv, 2);
    int tiles = lap_setting(argc, argv, 3);
    double* tile = calloc(size * size, sizeof(double));
    uint64_t seed = 1;
    for (int i = 0; i < 256; i++) {
        int j = lap_random(&seed) % (i + 1);
        permutation[i] = permutation[j];
        permutation[j] = i;
    }
    memcpy(permutation + 256, permutation, 256 * sizeof(int));

    lap_ready();
    for (uint64_t lap; lap_next(&lap);) {
        uint64_t sum = 0;
        for (int i = 0; i < tiles; i++) {
            render(tile, size, 100 * lap_uniform(&lap));
            sum = lap_checksum(sum, tile, size * size * sizeof(double));
        }
        lap_answer(sum);
    }
}
