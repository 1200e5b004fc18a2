#include "records/snapshot.h"

// The stack of a thread that is older than we are lies just below its thread pointer.
static uint64_t own_top(const struct event *event, const struct bounds *bounds)
{
	return bounds->clone_sp				?:
		       event->who.pid == event->who.tid ? bounds->first_sp :
							  bounds->thread_pointer;
}

Snapshot event_snapshot(const struct event *event)
{
	const struct stack *stack = event_stack(event);
	const uint8_t *bytes = (const uint8_t *)(stack + 1),
		      *end = (const uint8_t *)event + event->head.size;
	Snapshot snapshot = { .resume_pc = stack->bounds.resume_pc,
			      .resume_sp = stack->bounds.resume_sp,
			      .empty_sp = stack->bounds.clone_sp,
			      .own_top = own_top(event, &stack->bounds),
			      .alternate_base = stack->bounds.alternate_base,
			      .alternate_size = stack->bounds.alternate_size,
			      .is_capped = event->flags & EVENT_CAPPED };

#if MACHINE_IS_ARM64
	snapshot.resume_link = stack->bounds.resume_link;
#endif
	for (int reg = 0; reg < REG_COUNT; reg++)
		snapshot.regs[reg] = stack->regs[reg];
	for (int i = 0; i < 2; i++) {
		const struct region *region = &stack->regions[i];
		if (region->bytes > (size_t)(end - bytes))
			break;
		snapshot.memory[i] = (Memory){ region->address, region->bytes, bytes };
		bytes += region->bytes;
	}
	return snapshot;
}
