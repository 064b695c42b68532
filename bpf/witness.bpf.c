// Notes the crashes of processes that have new code. It is pinned, so it goes on while halod is down.

#include "bpf/witness.h"
#include "bpf/processor.h"
#include "bpf/tasks.h"

struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(max_entries, 16384);
    __type(key, __s32);
    __type(value, struct halo_subject);
} subjects SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(map_flags, BPF_F_NO_PREALLOC);
    __uint(max_entries, 16384);
    __type(key, __u64);
    __type(value, struct halo_dossier);
} dossiers SEC(".maps");

// The first for each dossier.
struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(max_entries, 1024);
    __type(key, __u64);
    __type(value, struct halo_crash);
} crashes SEC(".maps");

// Runs in the parent, before the child can.
SEC("raw_tracepoint/sched_process_fork")
int inherit(struct bpf_raw_tracepoint_args* context) {
    const __s32 child = pid_of_new_process((struct task_struct*)context->args[1]);
    if (!child)
        return 0;
    const __s32 parent = visible_pid(bpf_get_current_task_btf());
    const struct halo_subject* subject = bpf_map_lookup_elem(&subjects, &parent);
    if (subject)
        bpf_map_update_elem(&subjects, &child, &(struct halo_subject){.dossier = subject->dossier}, BPF_ANY);
    else // halod may have entered an earlier process with this PID just after its end.
        bpf_map_delete_elem(&subjects, &child);
    return 0;
}

SEC("raw_tracepoint/sched_process_exec")
int dismiss(void* context __attribute__((unused))) {
    const __s32 pid = visible_pid(bpf_get_current_task_btf());
    bpf_map_delete_elem(&subjects, &pid);
    return 0;
}

// A handler may report a fault in new code and then exit.
SEC("raw_tracepoint/signal_deliver")
int note_fault(struct bpf_raw_tracepoint_args* context) {
    const __u32 signal = context->args[0];
    if (!is_fault(signal) || BPF_CORE_READ((struct kernel_siginfo*)context->args[1], si_code) <= 0)
        return 0;
    struct task_struct* task = bpf_get_current_task_btf();
    const __s32 pid = visible_pid(task);
    struct halo_subject* subject = bpf_map_lookup_elem(&subjects, &pid);
    const struct halo_dossier* dossier = subject ? bpf_map_lookup_elem(&dossiers, &subject->dossier) : 0;
    if (!dossier)
        return 0;
    const __u64 ip = user_registers(task).ip;
    subject->fault = 0;
    for (int i = 0; i < HALO_DOSSIER_RANGES; i++) {
        if (dossier->code[i].start <= ip && ip < dossier->code[i].end) {
            subject->fault = signal;
            break;
        }
    }
    return 0;
}

// Runs in each thread, after it has left the count of the living.
SEC("raw_tracepoint/sched_process_exit")
int judge(void* context __attribute__((unused))) {
    struct task_struct* task = bpf_get_current_task_btf();
    if (task->flags & PF_KTHREAD || task->signal->live.counter)
        return 0;
    const __s32 pid = visible_pid(task);
    const struct halo_subject* entry = bpf_map_lookup_elem(&subjects, &pid);
    if (!entry)
        return 0;
    const struct halo_subject subject = *entry;
    const __u32 status = task->signal->group_exit_code;
    const __u32 killer = status & 0x7f;
    const struct halo_crash crash = {.signal = is_fault(killer) ? killer : subject.fault,
                                     .since_boot_ns = bpf_ktime_get_boot_ns(),
                                     .pid = pid};
    // The crash goes in first, so that halod never finds the dossier unused in between.
    if (status && crash.signal)
        bpf_map_update_elem(&crashes, &subject.dossier, &crash, BPF_NOEXIST);
    bpf_map_delete_elem(&subjects, &pid);
    return 0;
}
