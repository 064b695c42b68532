// A thread's registers in user mode. The kernel's types tell which processor this is.
#pragma once

#include "bpf/events.h"
#include "bpf/kernel.h"

// libbpf ignores what follows three underscores in the name of a type.
// NOLINTBEGIN(*-reserved-identifier)
#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct pt_regs___x86 {
    unsigned long ip;
    unsigned long sp;
    unsigned long bp;
};

struct pt_regs___arm {
    __u64 regs[31];
    __u64 sp;
    __u64 pc;
};

struct thread_struct___both {
    unsigned long fsbase;
    struct {
        unsigned long tp_value;
    } uw;
};

struct task_struct___with_thread {
    struct thread_struct___both thread;
};

#pragma clang attribute pop

// These were saved on the last entry to the kernel, be that an interrupt or a system call.
static inline struct halo_registers user_registers(struct task_struct* task) {
    const struct pt_regs___x86* x86 = (void*)bpf_task_pt_regs(task);
    const struct pt_regs___arm* arm = (void*)x86;
    if (bpf_core_field_exists(x86->ip))
        return (struct halo_registers){.ip = x86->ip, .sp = x86->sp, .fp = x86->bp};
    return (struct halo_registers){.ip = arm->pc, .sp = arm->sp, .fp = arm->regs[29], .link = arm->regs[30]};
}

// As of the last time that the thread left its CPU.
static inline __u64 thread_pointer(struct task_struct* task) {
    const struct task_struct___with_thread* same = (void*)task;
    return bpf_core_field_exists(same->thread.fsbase) ? same->thread.fsbase : same->thread.uw.tp_value;
}
// NOLINTEND(*-reserved-identifier)
