#include "runtime/jit/jit.h"
#include "runtime/rule_query.h"

// Whether a rule of a Leaf without a frame finds a return address.
static bool leads_to_code(const RuleQuery *query, const Rule *rule)
{
	const uint64_t *regs = query->snapshot->regs;
	const Saved *saved = &rule->saved[0];
	uint64_t pc;

	if (!saved->in_memory)
		return saved->base < REG_COUNT &&
		       address_space_find(query->space, (regs[saved->base] & ADDRESS_MASK) - 1);
	return rule_query_return(query, regs[REG_SP] + rule->cfa[0].number + saved->offset, &pc);
}

// A frame can hold the return address of an earlier call at its top, so one that is found there
// counts only together with a sign in the code.
static const Rule *leaf_rule(RuleQuery *query, uint64_t pc)
{
	const Leaf *read = rule_cache_leaf(query->rules, event_stack(query->event)->code);
	if (!read)
		return NULL;

	Leaf leaf = *read;
	if (leaf.kind != LEAF_FRAMELESS && query->code_map &&
	    code_map_starts_at(query->code_map, pc))
		leaf = (Leaf){ LEAF_TAIL_CALL, rule_plain(REG_SP, CALL_BYTES) };
	query->found = leaf.rule;
	if (leaf.kind == LEAF_FRAMED)
		return &query->found;
	if (!leads_to_code(query, &leaf.rule))
		return leaf.kind == LEAF_FRAMELESS ? NULL : &rule_frame_pointer;
	if (leaf.kind != LEAF_UNKNOWN)
		return &query->found;
	// What is compiled at run time has frames. Many of the stubs in a JIT's own file have none.
	return address_space_find(query->space, pc)->binary ? NULL : &rule_frame_pointer;
}

const Rule *jit_rule(RuleQuery *query, uint64_t pc, uint64_t sp)
{
	const uint64_t *regs = query->snapshot->regs;

	// In a syscall there is no copy of the code.
	if (pc != regs[REG_PC] || sp != regs[REG_SP] || query->event->syscall >= 0)
		return &rule_frame_pointer;
	return leaf_rule(query, pc);
}
