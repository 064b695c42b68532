// Reduces video frames to fewer levels. The pixel format, the step and the modes are settings.
#include "lap.h"

struct format {
    int width, height, channels, stride;
};

static struct {
    int step;
    bool dither;
    bool invert;
} settings;

static const uint8_t bayer[4][4] = {{0, 8, 2, 10}, {12, 4, 14, 6}, {3, 11, 1, 9}, {15, 7, 13, 5}};

static uint8_t quantise_sample(int value, int x, int y) {
    if (settings.invert)
        value = 255 - value;
    value += settings.dither ? bayer[y & 3][x & 3] * settings.step / 16 : settings.step / 2;
    value = value / settings.step * settings.step;
    return value > 255 ? 255 : value;
}

void quantise(const struct format* format, const uint8_t* in, uint8_t* out, int brightness) {
    for (int y = 0; y < format->height; y++) {
        for (int x = 0; x < format->width; x++) {
            for (int channel = 0; channel < format->channels; channel++) {
                int at = y * format->stride + x * format->channels + channel;
                out[at] = quantise_sample(in[at] * brightness / 256, x, y);
            }
        }
    }
}

int main(int argc, char** argv) {
    struct format format = {lap_setting(argc, argv, 1), lap_setting(argc, argv, 2),
                            lap_setting(argc, argv, 3), 0};
    format.stride = (format.width * format.channels + 63) / 64 * 64;
    settings.step = lap_setting(argc, argv, 4);
    settings.dither = lap_setting(argc, argv, 5);
    settings.invert = lap_setting(argc, argv, 6);
    int frames = lap_setting(argc, argv, 7);
    size_t bytes = format.height * format.stride;
    uint8_t* in = calloc(bytes, 1);
    uint8_t* out = calloc(bytes, 1);
    uint64_t seed = 1;
    for (size_t i = 0; i < bytes; i++)
        in[i] = (uint8_t)lap_random(&seed);

    lap_ready();
    for (uint64_t lap; lap_next(&lap);) {
        uint64_t sum = 0;
        for (int frame = 0; frame < frames; frame++) {
            quantise(&format, in, out, 128 + lap_random(&lap) % 128);
            sum = lap_checksum(sum, out, bytes);
        }
        lap_answer(sum);
    }
}
