// Adds up the time that threads spend off their CPU inside calls that the harness is timing.

#include "bpf/absences.h"
#include "bpf/processor.h"
#include "shim/abi/lane.h"

// Written by halod, on the leader of each process that has a trial.
struct {
    __uint(type, BPF_MAP_TYPE_TASK_STORAGE);
    __uint(map_flags, BPF_F_NO_PREALLOC);
    __type(key, int);
    __type(value, struct halo_trials);
} trials SEC(".maps");

struct departure {
    __u64 time;
    struct halo_block blocks[HALO_TRIALS_IN_A_PROCESS];
};

// The threads that are away now. One that ends there never comes back, so old entries must give way.
struct {
    __uint(type, BPF_MAP_TYPE_LRU_HASH);
    __uint(max_entries, 4096);
    __type(key, int);
    __type(value, struct departure);
} departures SEC(".maps");

// Nanoseconds. halod takes each entry out when it reads the block's pair.
struct {
    __uint(type, BPF_MAP_TYPE_LRU_HASH);
    __uint(max_entries, 8192);
    __type(key, struct halo_block);
    __type(value, __u64);
} absences SEC(".maps");

// The thread's memory is still the current one.
static void leave(struct task_struct* thread) {
    const struct halo_trials* own = bpf_task_storage_get(&trials, thread->group_leader, 0, 0);
    if (!own)
        return;
    const __u64 self = thread_pointer(thread);
    struct departure departure = {.time = bpf_ktime_get_ns()};
    bool is_timed = false;
    for (int i = 0; i < HALO_TRIALS_IN_A_PROCESS; i++) {
        struct halo_lane_start lane;
        const __u64 address = own->each[i].lanes + halo_lane_of(self) * HALO_LANE_BYTES;
        if (own->each[i].lanes == 0 || bpf_probe_read_user(&lane, sizeof lane, (void*)address) ||
            lane.owner != self || lane.block == 0)
            continue;
        departure.blocks[i] = (struct halo_block){own->each[i].trial, lane.block};
        is_timed = true;
    }
    const int id = thread->pid;
    if (is_timed)
        bpf_map_update_elem(&departures, &id, &departure, BPF_ANY);
}

static void come_back(int id) {
    const struct departure* departure = bpf_map_lookup_elem(&departures, &id);
    if (!departure)
        return;
    const __u64 away = bpf_ktime_get_ns() - departure->time;
    for (int i = 0; i < HALO_TRIALS_IN_A_PROCESS; i++) {
        const struct halo_block block = departure->blocks[i];
        if (block.number == 0)
            continue;
        __u64* sum = bpf_map_lookup_elem(&absences, &block);
        if (sum)
            *sum += away;
        else
            bpf_map_update_elem(&absences, &block, &away, BPF_ANY);
    }
    bpf_map_delete_elem(&departures, &id);
}

SEC("tp_btf/sched_switch")
int on_switch(__u64* arguments) {
    leave(bpf_get_current_task_btf());
    come_back(((struct task_struct*)arguments[2])->pid);
    return 0;
}
