// Sorts batches of fixed-width records whose size, key position and key type are settings.
#include "lap.h"
#include "sort.h"

static int compare_numbers(const void* left, const void* right) {
    uint32_t a;
    uint32_t b;
    memcpy(&a, left, sizeof a);
    memcpy(&b, right, sizeof b);
    return (a > b) - (a < b);
}

static int compare_descending(const void* left, const void* right) {
    return -compare_numbers(left, right);
}

static int compare_bytes(const void* left, const void* right) {
    return memcmp(left, right, 8);
}

int main(int argc, char** argv) {
    int (*const orders[])(const void*, const void*) = {compare_numbers, compare_descending, compare_bytes};
    struct layout layout = {lap_setting(argc, argv, 1), lap_setting(argc, argv, 2),
                            orders[lap_setting(argc, argv, 3) % 3]};
    size_t count = lap_setting(argc, argv, 4);
    int batches = lap_setting(argc, argv, 5);
    size_t bytes = count * layout.record_bytes;
    char* table = malloc(2 * bytes);
    char* batch = malloc(bytes);
    char* scratch = malloc(bytes);
    uint64_t seed = 1;
    for (size_t i = 0; i < 2 * bytes; i++)
        table[i] = (char)lap_random(&seed);

    lap_ready();
    for (uint64_t lap; lap_next(&lap);) {
        uint64_t sum = 0;
        for (int i = 0; i < batches; i++) {
            memcpy(batch, table + lap_random(&lap) % bytes, bytes);
            sort_records(&layout, batch, scratch, count);
            sum = lap_checksum(sum, batch, bytes);
        }
        lap_answer(sum);
    }
}
