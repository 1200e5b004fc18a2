// Which cgroups a thread is in.
#pragma once
#include "maps.h"

// Its state in the controller with that number.
static __always_inline void *controller_state(struct css_set *set, __u64 controller)
{
	void *state = NULL;

	bpf_probe_read_kernel(&state, sizeof(state),
			      (char *)set + bpf_core_field_offset(set->subsys) + 8 * controller);
	return state;
}

// Where both versions are mounted, older runtimes use only the first, and users' services only the
// second. The deeper cgroup is the one that says more. It loads pointers, so pass untrusted(task).
static __always_inline __u64 cgroup_id_of(struct task_struct *task)
{
	struct css_set *set = task->cgroups;
	struct cgroup *group = set->dfl_cgrp;

	if (settings.has_cgroup_v1 &&
	    bpf_core_enum_value_exists(enum cgroup_subsys_id, pids_cgrp_id)) {
		struct cgroup_subsys_state *state = controller_state(
			set, bpf_core_enum_value(enum cgroup_subsys_id, pids_cgrp_id));
		struct cgroup *older = BPF_CORE_READ(state, cgroup);
		if (BPF_CORE_READ(older, level) >= group->level)
			return BPF_CORE_READ(older, kn, id) | CGROUP_V1;
	}
	return group->kn->id;
}
