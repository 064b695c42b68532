#pragma once

#include <stddef.h>

struct layout {
    size_t record_bytes;
    size_t key_offset;
    int (*compare)(const void* left_key, const void* right_key);
};

// A stable sort. `scratch` is as large as `records`.
void sort_records(const struct layout* layout, char* records, char* scratch, size_t count);
