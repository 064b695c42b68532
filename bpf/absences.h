// What halod and the program in absences.bpf.c tell each other.
#pragma once

#include <linux/types.h>

enum { HALO_TRIALS_IN_A_PROCESS = 4 };

// The trials of one process, one for each module.
struct halo_trials {
    struct {
        __u64 lanes; // their address in the process; 0 for none
        __u64 trial;
    } each[HALO_TRIALS_IN_A_PROCESS];
};

struct halo_block {
    __u64 trial;
    __u64 number;
};
