// What the crash witness keeps in its maps. They outlive halod, so any change to these needs a new version.
#pragma once

#include <linux/types.h>

enum { HALO_WITNESS_VERSION = 1, HALO_DOSSIER_RANGES = 32, HALO_DOSSIER_BYTES = 15360 };

// What halod will need to know if a process crashes. Only halod writes it.
struct halo_dossier {
    struct {
        __u64 start;
        __u64 end;
    } code[HALO_DOSSIER_RANGES]; // where its new code lies
    __u32 size;
    char bytes[HALO_DOSSIER_BYTES];
};

// A living process that has new code.
struct halo_subject {
    __u64 dossier;
    __u64 fault; // the signal of its last fault, if that was in new code
};

struct halo_crash {
    __u64 signal;
    __u64 since_boot_ns;
    __s64 pid;
};
