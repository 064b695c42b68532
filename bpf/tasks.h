// What the programs that follow the lives of processes share.
#pragma once

#include "bpf/kernel.h"

const volatile __u32 pid_namespace_inode; // set by halod before loading

struct pid_search {
    char* numbers; // a struct upid for each namespace, from the outermost to the process's own
    __s32 found;
};

static long try_level(__u32 level, struct pid_search* search) {
    struct upid* number = (struct upid*)(search->numbers + (__u64)level * bpf_core_type_size(struct upid));
    if (BPF_CORE_READ(number, ns, ns.inum) != pid_namespace_inode)
        return 0;
    search->found = BPF_CORE_READ(number, nr);
    return 1;
}

// The ID of a thread in halod's namespace, or 0 if it has none there.
static __s32 visible_number(struct pid* pid) {
    // Linux 6.1 cannot verify this as a plain loop.
    struct pid_search search = {.numbers = (char*)pid + bpf_core_field_offset(pid->numbers)};
    bpf_loop(BPF_CORE_READ(pid, level) + 1, try_level, &search, 0);
    return search.found;
}

// The same for a task's process.
static __s32 visible_pid(struct task_struct* task) {
    return visible_number(BPF_CORE_READ(task, group_leader, thread_pid));
}

// As visible_pid() for a task that has just been forked, but also 0 if it is a thread or the kernel's.
static __s32 pid_of_new_process(struct task_struct* child) {
    if (BPF_CORE_READ(child, pid) != BPF_CORE_READ(child, tgid) || BPF_CORE_READ(child, flags) & PF_KTHREAD)
        return 0;
    return visible_pid(child);
}

static bool is_fault(__u32 signal) {
    return signal == SIGILL || signal == SIGTRAP || signal == SIGABRT || signal == SIGBUS ||
           signal == SIGFPE || signal == SIGSEGV || signal == SIGSYS;
}
