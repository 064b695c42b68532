// A set-associative cache with least-recently-used replacement, of any geometry.
#pragma once

#include <stddef.h>
#include <stdint.h>

struct cache {
    uint64_t line_bytes, sets;
    int ways;
    uint64_t* tags;     // Each set's most recent line comes first.
    struct cache* next; // Where misses go, if anywhere.
    uint64_t hits, misses;
};

struct cache* cache_create(int line_bytes, int sets, int ways, struct cache* next);
void cache_clear(struct cache* cache);
void cache_replay(struct cache* cache, const uint64_t* addresses, size_t count, uint64_t base);
