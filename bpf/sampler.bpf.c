// Samples the CPUs, and reports exec, fork and exit, all through one ring so that their order is kept.

#include "bpf/events.h"
#include "bpf/processor.h"
#include "bpf/tasks.h"
#include "shim/abi/machine.h"

// Set by halod before loading.
const volatile __u8 family_only;
const volatile __u64 sample_room; // samples leave the rest of the ring to exec, fork and exit

__u64 period_ns; // written by halod; the kernel's own figure does not follow a change of a timer's period
__u64 lost;      // read by halod
__u64 samples;   // read by halod; with those that it never sees

struct {
    __uint(type, BPF_MAP_TYPE_RINGBUF);
} events SEC(".maps");

// The processes whose stacks halod wants, and whether it wants their forks' too. It may name one that has
// just gone, so old entries must give way.
struct {
    __uint(type, BPF_MAP_TYPE_LRU_HASH);
    __uint(max_entries, 8192);
    __type(key, __s32);
    __type(value, bool);
} watched SEC(".maps");

// Under family_only: the ancestor, entered by halod, and its living descendants.
struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(max_entries, 32768);
    __type(key, __s32);
    __type(value, bool);
} family SEC(".maps");

struct process_identity {
    __u64 pid;
    __u64 start_time;
};

// Threads that leave together may each find that none is left. The one that enters the process here reports.
struct {
    __uint(type, BPF_MAP_TYPE_LRU_HASH);
    __uint(max_entries, 1024);
    __type(key, struct process_identity);
    __type(value, bool);
} exited SEC(".maps");

struct fault {
    __u64 ip;
    __u64 signal;
};

// The last fault of each process, which may have a handler that survives it.
struct {
    __uint(type, BPF_MAP_TYPE_LRU_HASH);
    __uint(max_entries, 1024);
    __type(key, struct process_identity);
    __type(value, struct fault);
} faults SEC(".maps");

// Whether an exec of a program should wake halod.
struct {
    __uint(type, BPF_MAP_TYPE_LRU_HASH);
    __uint(max_entries, 8192);
    __type(key, struct halo_name);
    __type(value, bool);
} expected SEC(".maps");

struct stack_sample {
    struct halo_event event;
    char stack[HALO_STACK_BYTES];
};

static const bool present = true;

// As visible_pid(), but also 0 outside the family.
static __s32 reported_pid(struct task_struct* task) {
    const __s32 pid = visible_pid(task);
    return !family_only || bpf_map_lookup_elem(&family, &pid) ? pid : 0;
}

// The parent, if the task is a mere fork of it and has its user.
static __s32 forebear_of(struct task_struct* task) {
    struct task_struct* parent = BPF_CORE_READ(task, real_parent);
    const bool is_copy =
        BPF_CORE_READ(task, group_leader, flags) & PF_FORKNOEXEC &&
        BPF_CORE_READ(task, mm, exe_file) == BPF_CORE_READ(parent, mm, exe_file) &&
        BPF_CORE_READ(task, real_cred, euid.val) == BPF_CORE_READ(parent, real_cred, euid.val);
    return is_copy ? reported_pid(parent) : 0;
}

static struct process_identity identity_of(struct task_struct* task) {
    return (struct process_identity){.pid = task->tgid, .start_time = task->group_leader->start_time};
}

static void count_lost(void) {
    __sync_fetch_and_add(&lost, 1);
}

static void report(struct halo_event* event, __u64 wakeup) {
    if (bpf_ringbuf_output(&events, event, sizeof *event, wakeup))
        count_lost();
}

// A read fails as a whole if any of its pages is absent, so none of these crosses a page boundary.
static __u32 copy_stack(char* copy, __u64 sp) {
    const __u64 first = HALO_LEAST_PAGE_BYTES - (sp & (HALO_LEAST_PAGE_BYTES - 1));
    if (bpf_probe_read_user(copy, first, (void*)sp))
        return 0;
    __u64 size = first;
    for (int page = 1; page < HALO_STACK_BYTES / HALO_LEAST_PAGE_BYTES; page++) {
        if (bpf_probe_read_user(copy + size, HALO_LEAST_PAGE_BYTES, (void*)(sp + size)))
            return size;
        size += HALO_LEAST_PAGE_BYTES;
    }
    return size;
}

SEC("perf_event")
int on_sample(void* context __attribute__((unused))) {
    __sync_fetch_and_add(&samples, 1);
    struct task_struct* task = bpf_get_current_task_btf();
    if (task->flags & (PF_KTHREAD | PF_EXITING))
        return 0;
    const __s32 pid = reported_pid(task);
    if (!pid)
        return 0;
    if (bpf_ringbuf_query(&events, BPF_RB_AVAIL_DATA) > sample_room) {
        count_lost();
        return 0;
    }

    const struct halo_registers user = user_registers(task);
    const __s32 forebear = forebear_of(task);
    struct halo_event event = {.kind = HALO_EVENT_SAMPLE,
                               .pid = pid,
                               .parent = forebear,
                               .period_ns = period_ns,
                               .registers.ip = user.ip};
    const bool* has_brood = bpf_map_lookup_elem(&watched, &forebear);
    if (!bpf_map_lookup_elem(&watched, &pid) && !(has_brood && *has_brood)) {
        report(&event, BPF_RB_NO_WAKEUP);
        return 0;
    }

    struct stack_sample* sample = bpf_ringbuf_reserve(&events, sizeof *sample, 0);
    if (!sample) {
        count_lost();
        return 0;
    }
    event.thread = visible_number(BPF_CORE_READ(task, thread_pid));
    event.registers = user;
    event.stack_size = copy_stack(sample->stack, user.sp);
    sample->event = event;
    bpf_ringbuf_submit(sample, BPF_RB_NO_WAKEUP);
    return 0;
}

SEC("raw_tracepoint/sched_process_exec")
int on_exec(void* context __attribute__((unused))) {
    struct task_struct* task = bpf_get_current_task_btf();
    const __s32 pid = reported_pid(task);
    if (!pid)
        return 0;
    bpf_map_delete_elem(&watched, &pid);
    struct halo_event event = {.kind = HALO_EVENT_EXEC, .pid = pid};
    bpf_probe_read_kernel_str(&event.name, sizeof event.name,
                              BPF_CORE_READ(task, mm, exe_file, f_path.dentry, d_name.name));
    const bool* wakes = bpf_map_lookup_elem(&expected, &event.name);
    report(&event, wakes && *wakes ? BPF_RB_FORCE_WAKEUP : BPF_RB_NO_WAKEUP);
    return 0;
}

// Runs in the parent, before the child can.
SEC("raw_tracepoint/sched_process_fork")
int on_fork(struct bpf_raw_tracepoint_args* context) {
    const __s32 pid = pid_of_new_process((struct task_struct*)context->args[1]);
    if (!pid)
        return 0;
    bpf_map_delete_elem(&watched, &pid);
    const __s32 parent = reported_pid(bpf_get_current_task_btf());
    if (!parent) {
        // The PID may have been that of an ancestor which had gone before halod entered it.
        bpf_map_delete_elem(&family, &pid);
        return 0;
    }
    if (family_only && bpf_map_update_elem(&family, &pid, &present, BPF_ANY)) {
        count_lost();
        return 0;
    }
    report(&(struct halo_event){.kind = HALO_EVENT_FORK, .pid = pid, .parent = parent}, BPF_RB_NO_WAKEUP);
    return 0;
}

// Runs in the thread that takes the signal, before its handler or its death.
SEC("raw_tracepoint/signal_deliver")
int on_signal(struct bpf_raw_tracepoint_args* context) {
    const __u32 signal = context->args[0];
    if (!is_fault(signal))
        return 0;
    struct task_struct* task = bpf_get_current_task_btf();
    const struct process_identity identity = identity_of(task);
    // A handler that reports a fault and raises it again must not hide where it happened.
    const struct fault* earlier = bpf_map_lookup_elem(&faults, &identity);
    const int code = BPF_CORE_READ((struct kernel_siginfo*)context->args[1], si_code);
    if (earlier && code <= 0)
        return 0;
    const struct fault fault = {.ip = user_registers(task).ip, .signal = signal};
    bpf_map_update_elem(&faults, &identity, &fault, BPF_ANY);
    return 0;
}

// Runs in each thread, after it has left the count of the living.
SEC("raw_tracepoint/sched_process_exit")
int on_exit_of_thread(void* context __attribute__((unused))) {
    struct task_struct* task = bpf_get_current_task_btf();
    if (task->flags & PF_KTHREAD || task->signal->live.counter)
        return 0;
    const __s32 pid = reported_pid(task);
    if (!pid)
        return 0;
    const struct process_identity identity = identity_of(task);
    if (bpf_map_update_elem(&exited, &identity, &present, BPF_NOEXIST) == -EEXIST)
        return 0;
    bpf_map_delete_elem(&watched, &pid);
    bpf_map_delete_elem(&family, &pid);
    struct halo_event event = {.kind = HALO_EVENT_EXIT,
                               .pid = pid,
                               .period_ns = bpf_ktime_get_ns() - identity.start_time,
                               .status = task->signal->group_exit_code};
    const struct fault* fault = bpf_map_lookup_elem(&faults, &identity);
    if (fault) {
        event.registers.ip = fault->ip;
        event.fault = fault->signal;
    }
    report(&event, event.fault ? BPF_RB_FORCE_WAKEUP : BPF_RB_NO_WAKEUP);
    return 0;
}
