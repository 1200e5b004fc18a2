// Where a stack ends, and what to copy of it.
#pragma once
#include "shared/user.h"

// A leaf may use this much below sp.
#define RED_ZONE 128
// A top further above sp than this belongs to some other stack.
#define PLAUSIBLE_BYTES (8 * 1024 * 1024)

SHARED __u64 nearer_top(__u64 best, __u64 top, __u64 sp)
{
	return top - sp < best - sp ? top : best;
}

SHARED __u64 stack_top(const struct bounds *bounds, __u64 sp)
{
	__u64 none = sp + PLAUSIBLE_BYTES;
	__u64 top = nearer_top(none, bounds->first_sp, sp);

	top = nearer_top(top, bounds->clone_sp, sp);
	top = nearer_top(top, bounds->thread_pointer, sp);
	return top == none ? 0 : top;
}

// Returns whether it had to leave something out.
SHARED bool set_region(struct region *region, __u64 sp, __u64 top, __u64 limit)
{
	__u64 start = (sp - RED_ZONE) & ~7ULL;
	__u64 bytes = (top - start + 15) & ~7ULL;

	region->address = start;
	region->bytes = bytes > limit ? limit : bytes;
	return bytes > limit;
}
