#include "route.h"

uint32_t route(const struct layout* layout, const uint32_t* keys, size_t count) {
    uint32_t checksum = 0;
    for (size_t i = 0; i < count; ++i) {
        for (uint32_t replica = 0; replica < layout->replicas; ++replica) {
            const uint32_t hash = (keys[i] + replica) * 2654435761U;
            const uint32_t shard = hash % layout->shards;
            const uint32_t bucket = hash / layout->shards % layout->buckets;
            checksum += (shard << 16 | bucket) ^ keys[i];
        }
    }
    return checksum;
}
