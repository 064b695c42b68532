// Compresses and restores pieces of a web server's log.
#include "lap.h"

#include <zlib.h>

enum { LOG_BYTES = 1 << 20, LONGEST_LINE = 128 };

static char* write_log(size_t bytes) {
    static const char* const paths[] = {"index.html", "api/orders", "api/users", "static/app.js",
                                        "search?q=halo"};
    char* log = malloc(bytes + LONGEST_LINE);
    uint64_t seed = 1;
    for (size_t used = 0, line = 0; used < bytes; line++) {
        unsigned r = (unsigned)lap_random(&seed);
        used += snprintf(log + used, LONGEST_LINE, "10.0.%u.%u [%zu] \"GET /%s HTTP/1.1\" %u %u\n", r % 4,
                         r / 4 % 200, 1700000000 + line / 7, paths[r / 800 % 5], r % 23 ? 200 : 404, r >> 18);
    }
    return log;
}

static void check(int status) {
    if (status != Z_OK) {
        fprintf(stderr, "zlib: %s\n", zError(status));
        exit(1);
    }
}

int main(int argc, char** argv) {
    uLong size = lap_setting(argc, argv, 1);
    int level = lap_setting(argc, argv, 2);
    int requests = lap_setting(argc, argv, 3);
    const Bytef* log = (const Bytef*)write_log(LOG_BYTES + size);
    Bytef* packed = malloc(compressBound(size));
    Bytef* restored = malloc(size);

    lap_ready();
    for (uint64_t lap; lap_next(&lap);) {
        uint64_t sum = 0;
        for (int i = 0; i < requests; i++) {
            uLongf packed_size = compressBound(size);
            uLongf restored_size = size;
            check(compress2(packed, &packed_size, log + lap_random(&lap) % LOG_BYTES, size, level));
            check(uncompress(restored, &restored_size, packed, packed_size));
            sum = lap_checksum(sum + crc32(0, restored, restored_size), packed, packed_size);
        }
        lap_answer(sum);
    }
}
