#include "runtime/ruby/ruby.h"
#include "runtime/rule_query.h"

// The registers that YJIT's code saves on entry, and around a call.
#define MAX_PUSHED_WORDS 16

// YJIT's code keeps no frame pointer and leaves that register alone. It only pushes registers, so
// nothing from earlier calls lies below its return address.
const Rule *ruby_rule(RuleQuery *query, uint64_t pc, uint64_t sp)
{
	const struct heap_stack *stack = event_heap_stack(query->event);
	if (!stack || stack->runtime != RUNTIME_RUBY)
		return NULL;

	const Mapping *ruby = address_space_find(query->space, stack->loop.address);
	for (int words = 0; ruby && ruby->binary && words < MAX_PUSHED_WORDS; words++) {
		if (rule_query_call(query, sp + 8ULL * words, ruby->binary)) {
			query->found = rule_plain(REG_SP, 8 * words + CALL_BYTES);
			return &query->found;
		}
	}
	return NULL;
}
