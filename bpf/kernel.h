// The few parts of the kernel's types that the programs read. libbpf finds each field's real place by name
// when it loads them (CO-RE), so order and omissions do not matter.
#pragma once

#include <linux/bpf.h>
#include <linux/errno.h>
#include <linux/types.h>
#include <stdbool.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

#define PF_EXITING 0x00000004
#define PF_FORKNOEXEC 0x00000040
#define PF_KTHREAD 0x00200000

enum { SIGILL = 4, SIGTRAP = 5, SIGABRT = 6, SIGBUS = 7, SIGFPE = 8, SIGSEGV = 11, SIGSYS = 31 };

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct ns_common {
    unsigned int inum;
};

struct pid_namespace {
    struct ns_common ns;
};

struct upid {
    int nr;
    struct pid_namespace* ns;
};

struct pid {
    unsigned int level;
    struct upid numbers[1];
};

typedef struct {
    int counter;
} atomic_t;

struct signal_struct {
    atomic_t live;
    int group_exit_code;
};

struct kernel_siginfo {
    int si_code; // positive if the kernel raised the signal
};

struct qstr {
    const unsigned char* name;
};

struct dentry {
    struct qstr d_name;
};

struct path {
    struct dentry* dentry;
};

struct file {
    struct path f_path;
};

struct mm_struct {
    struct file* exe_file;
};

struct sock_fprog_kern {
    __u16 len;
    void* filter;
};

struct bpf_prog {
    struct sock_fprog_kern* orig_prog;
};

struct seccomp_filter {
    struct seccomp_filter* prev;
    struct bpf_prog* prog;
};

struct seccomp {
    struct seccomp_filter* filter;
};

typedef struct {
    __u32 val;
} kuid_t;

struct cred {
    kuid_t euid;
};

struct task_struct {
    unsigned int flags;
    int pid;
    int tgid;
    __u64 start_time;
    struct task_struct* group_leader;
    struct task_struct* real_parent;
    struct cred* real_cred;
    struct pid* thread_pid;
    struct signal_struct* signal;
    struct mm_struct* mm;
    struct seccomp seccomp;
};

struct bpf_iter_meta {
    struct seq_file* seq;
};

struct bpf_iter__task {
    struct bpf_iter_meta* meta;
    struct task_struct* task;
};

#pragma clang attribute pop

// The kernel offers the helpers that read memory only to programs under a licence compatible with its own.
char program_license[] SEC("license") = "Dual MIT/GPL";
