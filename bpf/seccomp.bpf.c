// Copies out the classic seccomp filters of the threads that it is run on, one record for each filter.

#include "bpf/kernel.h"

enum {
    INSTRUCTION_BYTES = 8,
    MAX_FILTER_BYTES = BPF_MAXINSNS * INSTRUCTION_BYTES,
    // The kernel allows a thread 32768 instructions, and charges each filter 4 more than it has.
    MAX_FILTERS = 32768 / 5 + 1,
};

__u64 inspection; // halod counts up before each run
__u8 incomplete;  // halod clears it before a run; set if a filter could not be copied

static char scratch[MAX_FILTER_BYTES];

struct {
    __uint(type, BPF_MAP_TYPE_RINGBUF);
    __uint(max_entries, 512 << 10);
} filters SEC(".maps");

// Threads share filters. This holds, by a filter's address, the last inspection that copied it.
struct {
    __uint(type, BPF_MAP_TYPE_LRU_HASH);
    __uint(max_entries, 1024);
    __type(key, __u64);
    __type(value, __u64);
} copied SEC(".maps");

// Copies one filter and steps to the one installed before it. Returns 1 to end the walk.
static long copy_next(__u32 index __attribute__((unused)), struct seccomp_filter** cursor) {
    struct seccomp_filter* filter = *cursor;
    const __u64 address = (__u64)filter;
    const __u64* last = bpf_map_lookup_elem(&copied, &address);
    if (!filter || (last && *last == inspection))
        return 1;
    bpf_map_update_elem(&copied, &address, &inspection, BPF_ANY);

    struct sock_fprog_kern* program = BPF_CORE_READ(filter, prog, orig_prog);
    __u64 size = (__u64)BPF_CORE_READ(program, len) * INSTRUCTION_BYTES;
    barrier_var(size); // keeps the bound on the very register that the verifier sees used
    if (size > MAX_FILTER_BYTES || bpf_probe_read_kernel(scratch, size, BPF_CORE_READ(program, filter)) ||
        bpf_ringbuf_output(&filters, scratch, size, BPF_RB_NO_WAKEUP)) {
        incomplete = true;
        return 1;
    }
    *cursor = BPF_CORE_READ(filter, prev);
    return 0;
}

SEC("iter/task")
int copy_filters(struct bpf_iter__task* context) {
    struct task_struct* task = context->task;
    if (!task)
        return 0;
    struct seccomp_filter* cursor = BPF_CORE_READ(task, seccomp.filter);
    if (bpf_loop(MAX_FILTERS + 1, copy_next, (void*)&cursor, 0) < 0)
        incomplete = true;
    return 0;
}
