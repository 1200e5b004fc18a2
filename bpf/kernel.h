// The few kernel types that we read. libbpf relocates every field against the running kernel.
#pragma once
#include "abi/machine.h"

#include <linux/types.h>
#include <stdbool.h>

#include <linux/bpf.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>
#include <bpf/bpf_tracing.h>

#define TASK_UNINTERRUPTIBLE 0x2
#define TASK_DEAD 0x80
#define TASK_NOLOAD 0x400
#define PF_EXITING 0x4
#define PF_KTHREAD 0x200000
#define SOFTIRQ_SERVING 0x100
// Bits 16 to 23 of the preempt count, and higher ones on kernels that have moved them up.
#define HARDIRQ_OR_NMI 0x7fff0000
#define MAX_PID_NS_LEVEL 32
#define MAX_ERRNO 4095

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

#if MACHINE_IS_ARM64
struct pt_regs {
	__u64 regs[31], sp, pc, pstate, orig_x0;
	int syscallno;
};

struct thread_info {
	unsigned long flags;
	__u64 preempt_count;
	__u32 cpu;
};

struct thread_struct {
	struct {
		unsigned long tp_value;
	} uw;
};
#else
struct pt_regs {
	unsigned long r15, r14, r13, r12, bp, bx, r11, r10, r9, r8, ax, cx, dx, si, di;
	unsigned long orig_ax, ip, flags, sp;
};

struct thread_info {
	unsigned long flags;
	__u32 status;
	__u32 cpu;
};

struct thread_struct {
	unsigned long fsbase;
};
#endif

typedef struct {
	int counter;
} atomic_t;

typedef struct {
	unsigned int val;
} kuid_t;

typedef struct {
	unsigned int val;
} kgid_t;

struct cred {
	kuid_t uid, suid, euid;
	kgid_t gid, sgid, egid;
};

struct ns_common {
	unsigned int inum;
};

struct pid_namespace {
	struct ns_common ns;
};

struct mnt_namespace {
	struct ns_common ns;
};

struct nsproxy {
	struct mnt_namespace *mnt_ns;
};

struct upid {
	int nr;
	struct pid_namespace *ns;
};

struct pid {
	unsigned int level;
	struct upid numbers[1];
};

struct kernfs_node {
	__u64 id;
};

struct cgroup {
	int level;
	struct kernfs_node *kn;
};

struct cgroup_subsys_state {
	struct cgroup *cgroup;
};

enum cgroup_subsys_id { memory_cgrp_id, pids_cgrp_id };

struct css_set {
	struct cgroup *dfl_cgrp;
	struct cgroup_subsys_state *subsys[1];
};

struct mm_struct {
	unsigned long start_code, start_stack, arg_start, arg_end;
};

struct signal_struct {
	atomic_t live;
};

struct sched_info {
	unsigned long pcount;
	__u64 last_queued;
};

struct rq {
	__u64 clock;
	__u64 prev_steal_time; // only in a kernel that can be a guest
};

struct cfs_rq {
	struct rq *rq;
	int throttle_count;
};

struct sched_entity {
	struct cfs_rq *cfs_rq;
};

struct page_frag {
	struct page *page;
};

struct task_struct {
	struct thread_info thread_info;
	unsigned int __state;
	unsigned int flags;
	unsigned int on_cpu; // later a byte, which libbpf adjusts to only if unsigned
	struct sched_entity se;
	struct sched_info sched_info;
	struct mm_struct *mm;
	int exit_code;
	int exit_state;
	int pid;
	int tgid;
	struct task_struct *real_parent;
	struct task_struct *group_leader;
	struct pid *thread_pid;
	unsigned long nvcsw, nivcsw;
	__u64 start_time;
	const struct cred *real_cred;
	char comm[16];
	struct nsproxy *nsproxy;
	struct signal_struct *signal;
	unsigned long sas_ss_sp;
	unsigned long sas_ss_size;
	__u64 self_exec_id;
	struct css_set *cgroups;
	struct task_group *sched_task_group;
	struct fs_struct *fs;
	struct files_struct *files;
	struct page_frag task_frag;
	int softirq_disable_cnt; // only with PREEMPT_RT
	struct thread_struct thread;
};

struct seq_file;

struct bpf_iter_meta {
	struct seq_file *seq;
};

struct bpf_iter__task {
	struct bpf_iter_meta *meta;
	struct task_struct *task;
};

#pragma clang attribute pop

// Stops the compiler from moving memory accesses.
#define fence() asm volatile("" ::: "memory")
