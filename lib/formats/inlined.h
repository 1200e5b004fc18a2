// For formats in which a location is one physical function with those inlined into it.
#pragma once
#include "model/dict.h"

// Takes one location off the stack's leaf end, and replaces the contents of frames (uint32_t) with
// it, innermost first. Returns its index in chains (Stack), which is never 0.
static inline uint32_t inlined_frames(const Dict *dict, uint32_t *stack, Intern *chains,
				      GArray *frames)
{
	const Stack *node;
	uint32_t chain = 0;

	g_array_set_size(frames, 0);
	do {
		node = dict_stack(dict, *stack);
		g_array_append_val(frames, node->frame);
		chain = intern_add(chains, &(Stack){ chain, node->frame + 1 });
		*stack = node->parent;
	} while (*stack && dict_frame(dict, node->frame)->flags & FRAME_INLINED);
	return chain;
}
