// Replays a trace of memory accesses through two levels of simulated cache.
#include "cache.h"
#include "lap.h"

// Runs of consecutive words, mostly in a small hot region.
static uint64_t* record_trace(int length) {
    uint64_t* trace = calloc(length, sizeof *trace);
    uint64_t seed = 1;
    uint64_t address = 0;
    for (int i = 0; i < length; i++) {
        if (i % 32 == 0) {
            uint64_t region = lap_random(&seed) % 4 == 0 ? 1 << 24 : 1 << 14;
            address = lap_random(&seed) % region;
        }
        trace[i] = address += 8;
    }
    return trace;
}

int main(int argc, char** argv) {
    int line_bytes = lap_setting(argc, argv, 1);
    struct cache* l2 = cache_create(line_bytes, lap_setting(argc, argv, 4), lap_setting(argc, argv, 5), NULL);
    struct cache* l1 = cache_create(line_bytes, lap_setting(argc, argv, 2), lap_setting(argc, argv, 3), l2);
    int length = lap_setting(argc, argv, 6);
    int replays = lap_setting(argc, argv, 7);
    uint64_t* trace = record_trace(length);

    lap_ready();
    for (uint64_t lap; lap_next(&lap);) {
        uint64_t sum = 0;
        cache_clear(l1);
        for (int i = 0; i < replays; i++) {
            cache_replay(l1, trace, length, 0x7f0000000000 + lap_random(&lap) % 65536);
            uint64_t counts[] = {l1->hits, l1->misses, l2->hits, l2->misses};
            sum = lap_checksum(sum, counts, sizeof counts);
        }
        lap_answer(sum);
    }
}
