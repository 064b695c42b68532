// What the sampler writes into its ring buffer and halod reads.
#pragma once

#include <linux/types.h>

enum { HALO_STACK_BYTES = 16384 };

enum halo_event_kind { HALO_EVENT_SAMPLE, HALO_EVENT_EXEC, HALO_EVENT_FORK, HALO_EVENT_EXIT };

struct halo_event {
    __u32 kind;
    __s32 pid;
    __s32 parent;     // of a fork
    __u32 stack_size; // how many bytes of stack follow a sample
    __u64 period_ns;
    __u64 ip;
    __u64 sp;
    __u64 bp;
};
