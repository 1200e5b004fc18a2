// The syscall that is being counted. Most return without a switch, so the CPU holds it, which
// spares sys_exit a lookup of the thread.
#pragma once
#include "maps.h"

// 0 while nothing is counted. Calls that began before it were entered under an earlier attachment.
__u64 counting_since_ns;

static __always_inline struct held_call *held_call(struct task_struct *task)
{
	struct cpu_state *cpu = this_cpu();

	return cpu && cpu->call.task == (__u64)task && cpu->call.start_ns > counting_since_ns ?
		       &cpu->call :
		       NULL;
}

// Hands the call to its thread, which is leaving the CPU or has become another program.
static __always_inline void park_call(struct task_struct *task, struct thread *thread)
{
	struct held_call *call = counting_since_ns ? held_call(task) : NULL;

	if (!call)
		return;
	thread->syscall = call->key.number;
	thread->syscall_ns = call->start_ns;
	call->start_ns = 0;
}
