#include "ingest/batch.h"

#include "ingest/syscall_names.h"

Batch *batch_new(uint64_t number)
{
	Batch *batch = g_new0(Batch, 1);

	batch->number = number;
	batch->profile = profile_new();
	intern_init(&batch->frames, sizeof(RawFrame));
	intern_init_tree(&batch->stacks, sizeof(Stack));
	intern_init(&batch->links, sizeof(KernelLink));
	intern_init(&batch->wholes, sizeof(RawStack));
	batch->waits = array_new(WaitEvidence);
	batch->tasks = array_new(TaskEvidence);
	return batch;
}

void batch_free(Batch *batch)
{
	profile_free(batch->profile);
	for (uint32_t i = 1; i < batch->frames.count; i++)
		raw_frame_release(intern_get(&batch->frames, i));
	intern_clear(&batch->frames);
	intern_clear(&batch->stacks);
	intern_clear(&batch->links);
	intern_clear(&batch->wholes);
	g_array_unref(batch->waits);
	g_array_unref(batch->tasks);
	g_free(batch);
}

uint32_t batch_add_syscall(Batch *batch, uint32_t number, bool is_compat)
{
	uint32_t *name = !is_compat && number < G_N_ELEMENTS(batch->syscalls) ?
				 &batch->syscalls[number] :
				 &(uint32_t){ 0 };

	if (!*name)
		*name = dict_add_string(batch->profile->dict, syscall_name(number, is_compat).s);
	return *name;
}

static uint32_t add_user_stack(Batch *batch, UserStack *user)
{
	uint32_t stack = 0;

	if (!user || user->batch == batch->number)
		return user ? user->stack : 0;
	for (const RawFrame *frame = user->frames; frame < user->frames + user->count; frame++) {
		uint32_t known = batch->frames.count;
		uint32_t index = intern_add_sized(&batch->frames, frame, sizeof(*frame));
		if (index == known)
			raw_frame_hold(frame);
		stack = stacks_add(&batch->stacks, stack, index);
	}
	user->batch = batch->number;
	return user->stack = stack;
}

static uint32_t add_kernel_part(Batch *batch, const UnwoundStack *unwound)
{
	uint32_t index = 0;

	for (size_t left = unwound->kernel_depth; left;) {
		KernelLink link = { index, MIN(left, G_N_ELEMENTS(link.addresses)) };
		left -= link.count;
		for (size_t i = 0; i < link.count; i++)
			link.addresses[i] = unwound->kernel[left + i];
		index = intern_add_sized(&batch->links, &link, sizeof(link));
	}
	return index;
}

uint32_t batch_add_stack(Batch *batch, const UnwoundStack *unwound)
{
	RawStack whole = { add_user_stack(batch, unwound->user), add_kernel_part(batch, unwound),
			   unwound->from_hook, !!(unwound->flags & SAMPLE_SOFTIRQ) };
	return intern_add_sized(&batch->wholes, &whole, sizeof(whole));
}

uint32_t batch_prefix(const Batch *batch, uint32_t whole, const UnwoundStack *unwound,
		      size_t frames)
{
	uint32_t stack = ((const RawStack *)intern_get(&batch->wholes, whole))->user;

	for (size_t depth = unwound->user->count; depth > frames; depth--)
		stack = ((const Stack *)intern_get(&batch->stacks, stack))->parent;
	return stack;
}
