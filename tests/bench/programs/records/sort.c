#include "sort.h"

#include <string.h>

static void merge(const struct layout* layout, const char* left, const char* middle, const char* end,
                  char* out) {
    size_t size = layout->record_bytes;
    const char* right = middle;
    for (; left < middle && right < end; out += size) {
        if (layout->compare(left + layout->key_offset, right + layout->key_offset) <= 0) {
            memcpy(out, left, size);
            left += size;
        } else {
            memcpy(out, right, size);
            right += size;
        }
    }
    if (left < middle)
        memcpy(out, left, middle - left);
    else
        memcpy(out, right, end - right);
}

void sort_records(const struct layout* layout, char* records, char* scratch, size_t count) {
    size_t total = count * layout->record_bytes;
    char* from = records;
    char* to = scratch;
    for (size_t run = layout->record_bytes; run < total; run *= 2) {
        for (size_t start = 0; start < total; start += 2 * run) {
            size_t middle = start + run < total ? start + run : total;
            size_t end = middle + run < total ? middle + run : total;
            merge(layout, from + start, from + middle, from + end, to + start);
        }
        char* sorted = to;
        to = from;
        from = sorted;
    }
    if (from != records)
        memcpy(records, from, total);
}
