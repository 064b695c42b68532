// What the sampler writes into its ring buffer and halod reads.
#pragma once

#include <linux/types.h>

enum { HALO_STACK_BYTES = 16384, HALO_NAME_BYTES = 16 };

// The start of the name of a program's file, padded with zeros, of which there is at least one.
struct halo_name {
    char bytes[HALO_NAME_BYTES];
};

struct halo_registers {
    __u64 ip;
    __u64 sp;
    __u64 fp;
    __u64 link; // 0 where a call leaves its return address on the stack
};

enum halo_event_kind { HALO_EVENT_SAMPLE, HALO_EVENT_EXEC, HALO_EVENT_FORK, HALO_EVENT_EXIT };

struct halo_event {
    __u32 kind;
    __s32 pid;
    __s32 parent;                    // of a fork; for a sample, see Sample::forebear
    __u32 stack_size;                // how many bytes of stack follow a sample
    __u64 period_ns;                 // of a sample; for an exit, the process's age
    struct halo_registers registers; // only `ip` without a stack, and for an exit that of the last fault
    __s32 thread;                    // of a sample with a stack
    __u32 status;                    // of an exit, as wait() gives it
    __u32 fault;                     // for an exit, the signal of the last fault, or 0
    struct halo_name name;           // for an exec
};
