#include "records/stream.h"

#include <string.h>

// The kernel's numbers serve as the model's.
G_STATIC_ASSERT((int)DROP_COUNT == (int)LOSS_MAPPINGS);
G_STATIC_ASSERT((int)SCHED_RUNNABLE == (int)STATE_RUNNABLE && (int)SCHED_KINDS == (int)STATE_COUNT);
G_STATIC_ASSERT(SYSCALL_BUCKETS == LATENCY_BUCKETS);

void *record_new(int type, int64_t time_ns, size_t size, size_t extra)
{
	size_t total = (size + extra + 7) & ~(size_t)7;
	struct record *record = g_malloc0(total);

	*record = (struct record){ .type = type, .size = total, .time_ns = time_ns };
	return record;
}

void record_free(struct record *record)
{
	if (record->type == RECORD_MAP)
		g_clear_pointer(&((struct map_record *)record)->binary, binary_unref);
	g_free(record);
}

struct event *event_take(const struct event *event)
{
	const struct stack *stack = event_stack(event);
	if (!stack)
		return g_memdup2(event, event->head.size);

	const struct region *regions = stack->regions;
	const char *bytes = (const char *)(stack + 1);
	size_t first = sizeof(*event) + sizeof(*stack) + regions[0].bytes;
	size_t heap_bytes = event_heap_stack(event) ? sizeof(struct heap_stack) : 0;
	size_t size = first + regions[1].bytes + heap_bytes;
	struct event *copy = g_malloc(size);
	char *to = mempcpy(copy, event, first);

	to = mempcpy(to, bytes + region_room(&regions[0]), regions[1].bytes);
	if (heap_bytes)
		memcpy(to, event_heap_stack(event), heap_stack_bytes(event_heap_stack(event)));
	copy->head.size = size;
	return copy;
}
