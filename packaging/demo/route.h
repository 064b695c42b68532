#pragma once

#include <stddef.h>
#include <stdint.h>

/// Settings that a build cannot know, and that stay the same while the program runs.
struct layout {
    uint32_t shards;
    uint32_t buckets;
    uint32_t replicas;
};

/// Finds the shard and bucket of each replica of each key, and returns a checksum of those places.
uint32_t route(const struct layout* layout, const uint32_t* keys, size_t count);
