// Says what a process's descriptors are, for the tasks that are parked on them. Copying a socket to
// user space would change its cgroup's marks on it.
#include "maps.h"
#include "waited.h"

// One thread of user space fills in the first two, runs the iterator, and reads the third.
__u32 asked_count;
__s32 asked_descriptors[ASKED_DESCRIPTORS];
struct waited described[ASKED_DESCRIPTORS];

static long describe_step(__u32 step, __u64 *task)
{
	__u64 index = step;

	opaque(index);
	if (index >= ASKED_DESCRIPTORS)
		return 1;
	find_described(search_in(SEARCH_FOR_TASKS), *task, asked_descriptors[index]);
	copy_waited(&described[index], SEARCH_FOR_TASKS);
	return 0;
}

SEC("iter/task")
int describe_descriptors(struct bpf_iter__task *ctx)
{
	struct task_struct *task = ctx->task;

	if (!task)
		return 0;
	__u64 address = address_of(task);
	bpf_loop(asked_count, describe_step, &address, 0);
	return 0;
}
