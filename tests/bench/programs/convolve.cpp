// Filters a single-precision image with a square kernel whose size is a setting.
#include "lap.h"

#include <vector>

struct Image {
    Image(int width, int height) : width(width), height(height), pixels(width * height) {}

    float& at(int x, int y) { return pixels[y * width + x]; }
    float at(int x, int y) const { return pixels[y * width + x]; }

    void randomise(uint64_t& seed) {
        for (float& pixel : pixels)
            pixel = static_cast<float>(lap_uniform(&seed));
    }

    int width;
    int height;
    std::vector<float> pixels;
};

void convolve(const Image& in, const Image& kernel, Image& out) {
    for (int y = 0; y < out.height; y++) {
        for (int x = 0; x < out.width; x++) {
            float sum = 0;
            for (int ky = 0; ky < kernel.height; ky++)
                for (int kx = 0; kx < kernel.width; kx++)
                    sum += in.at(x + kx, y + ky) * kernel.at(kx, ky);
            out.at(x, y) = sum;
        }
    }
}

int main(int argc, char** argv) {
    Image out(lap_setting(argc, argv, 1), lap_setting(argc, argv, 2));
    const int taps = lap_setting(argc, argv, 3);
    const int filters = lap_setting(argc, argv, 4);
    Image in(out.width + taps - 1, out.height + taps - 1);
    Image kernel(taps, taps);
    uint64_t seed = 1;
    in.randomise(seed);

    lap_ready();
    for (uint64_t lap; lap_next(&lap);) {
        uint64_t sum = 0;
        for (int i = 0; i < filters; i++) {
            kernel.randomise(lap);
            convolve(in, kernel, out);
            sum = lap_checksum(sum, out.pixels.data(), out.pixels.size() * sizeof(float));
        }
        lap_answer(sum);
    }
}
