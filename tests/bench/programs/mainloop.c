// A sensor logger written as one loop in main, which is entered once and never returns: it smooths each
// channel's readings, and keeps a histogram of them.
#include "lap.h"

int main(int argc, char** argv) {
    int channels = lap_setting(argc, argv, 1);
    int window = lap_setting(argc, argv, 2);
    int bucket_width = lap_setting(argc, argv, 3);
    int buckets = lap_setting(argc, argv, 4);
    int ticks = lap_setting(argc, argv, 5);
    int* recent = calloc(window * channels, sizeof(int));
    int* totals = calloc(channels, sizeof(int));
    int* histogram = calloc(channels * buckets, sizeof(int));

    lap_ready();
    for (uint64_t lap; lap_next(&lap);) {
        memset(recent, 0, window * channels * sizeof(int));
        memset(totals, 0, channels * sizeof(int));
        memset(histogram, 0, channels * buckets * sizeof(int));
        uint32_t noise = (uint32_t)lap;
        for (int tick = 0; tick < ticks; tick++) {
            int* oldest = &recent[tick % window * channels];
            for (int channel = 0; channel < channels; channel++) {
                noise = noise * 1664525 + 1013904223;
                int reading = (int)(noise >> 20);
                totals[channel] += reading - oldest[channel];
                oldest[channel] = reading;
                int bucket = totals[channel] / window / bucket_width;
                histogram[channel * buckets + (bucket < buckets ? bucket : buckets - 1)]++;
            }
        }
        lap_answer(lap_checksum(0, histogram, channels * buckets * sizeof(int)));
    }
}
