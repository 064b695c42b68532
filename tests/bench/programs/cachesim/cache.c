#include "cache.h"

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

struct cache* cache_create(int line_bytes, int sets, int ways, struct cache* next) {
    struct cache* cache = malloc(sizeof *cache);
    *cache = (struct cache){line_bytes, sets, ways, calloc(sets * ways, sizeof(uint64_t)), next, 0, 0};
    return cache;
}

void cache_clear(struct cache* cache) {
    for (; cache; cache = cache->next) {
        memset(cache->tags, 0xff, cache->sets * cache->ways * sizeof(uint64_t));
        cache->hits = cache->misses = 0;
    }
}

static bool touch(struct cache* cache, uint64_t address) {
    uint64_t line = address / cache->line_bytes;
    uint64_t tag = line / cache->sets;
    uint64_t* set = &cache->tags[line % cache->sets * cache->ways];
    uint64_t incoming = tag;
    for (int way = 0; way < cache->ways; way++) {
        uint64_t displaced = set[way];
        set[way] = incoming;
        if (displaced == tag) {
            cache->hits++;
            return true;
        }
        incoming = displaced;
    }
    cache->misses++;
    return false;
}

void cache_replay(struct cache* cache, const uint64_t* addresses, size_t count, uint64_t base) {
    for (size_t i = 0; i < count; i++)
        for (struct cache* level = cache; level; level = level->next)
            if (touch(level, base + addresses[i]))
                break;
}
