// Recognises the start of a stack that a program made by hand, for a fiber or a coroutine. No
// table marks it: the first function was never called, and its return address is whatever the
// maker put there, such as code that ends the fiber, 0, or nothing at all.
#pragma once
#include "unwind/unwind.h"

// A walk that did not reach a root.
typedef struct {
	const uint64_t *pcs, *sps;
	size_t count;
	size_t first_call; // the frames from here on were reached by plain return addresses
	uint64_t end_sp;   // above the last frame, if its return address was not code; or 0
	bool lacks_rule;   // for the last frame
} DeadEnd;

// Whether the stack is a fiber's and whole, rather than cut. Either way, lowers the count to leave
// out the frames that called nothing.
bool fiber_is_whole(const Snapshot *snapshot, const RuleSource *source, DeadEnd *walk);
