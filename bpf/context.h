// Whether the CPU is serving an interrupt.
#pragma once
#include "arch.h"
#include "maps.h"

// The preempt count, or -1. With PREEMPT_RT a softirq can be preempted, and so its part of the
// count is kept in the task. Not inlined, because its callers have no stack to spare.
static __noinline int interrupt_context(void)
{
	struct task_struct *task = (void *)bpf_get_current_task();
	int count = arch_preempt_count(settings.preempt_count_offset);

	if (bpf_core_field_exists(task->softirq_disable_cnt))
		count |= BPF_CORE_READ(task, softirq_disable_cnt) & SOFTIRQ_SERVING;
	return count;
}

static __always_inline bool is_softirq(int context)
{
	return context > 0 && context & SOFTIRQ_SERVING;
}
