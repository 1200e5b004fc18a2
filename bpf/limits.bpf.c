// The limits of a thread's cgroups. One that is set further up holds as well.
#include "cgroup.h"
#include "kernel_files.h"
#include "waited.h"

#define MAX_LEVELS 16
#define NO_QUOTA (~0ULL)

// The nearest quota.
__noinline int read_quota(struct limit *limit, __u64 task)
{
	struct task_group *group = NULL;

	if (!limit || !bpf_core_field_exists(group->cfs_bandwidth))
		return 0;
	group = BPF_CORE_READ((struct task_struct *)task, sched_task_group);
	for (int level = 0; level < MAX_LEVELS && group; level++) {
		__u64 quota_ns = BPF_CORE_READ(group, cfs_bandwidth.quota);
		if (quota_ns != NO_QUOTA) {
			*limit = (struct limit){ quota_ns,
						 BPF_CORE_READ(group, cfs_bandwidth.period),
						 level };
			break;
		}
		group = BPF_CORE_READ(group, parent);
	}
	return 0;
}

// The nearest memory.high that is all but used up, in pages.
__noinline int read_memory_limit(struct limit *limit, __u64 task)
{
	if (!limit || !bpf_core_enum_value_exists(enum cgroup_subsys_id, memory_cgrp_id))
		return 0;
	char *group = controller_state(BPF_CORE_READ((struct task_struct *)task, cgroups),
				       bpf_core_enum_value(enum cgroup_subsys_id, memory_cgrp_id));
	struct page_counter *counter =
		(void *)(group + bpf_core_field_offset(((struct mem_cgroup *)0)->memory));

	for (int level = 0; level < MAX_LEVELS && counter; level++) {
		__u64 high = BPF_CORE_READ(counter, high);
		if (BPF_CORE_READ(counter, usage.counter) >= high - high / 8) {
			*limit = (struct limit){ high, 0, level };
			break;
		}
		counter = BPF_CORE_READ(counter, parent);
	}
	return 0;
}
