// What the eBPF program that watches context switches knows of abi::Lane.
#pragma once

#include <linux/types.h>

enum { HALO_LANES = 128, HALO_LANE_BYTES = 128 };

struct halo_lane_start {
    __u64 owner;
    __u64 block;
};

static inline __u64 halo_lane_of(__u64 thread_pointer) {
    return (thread_pointer * 0x9e3779b97f4a7c15 >> 32) % HALO_LANES;
}
