#include "runtime/cpython/cpython.h"
#include "runtime/rule_query.h"

#include <dwarf.h>

// The most that CPython's compiled code is taken to keep on the stack.
#define MAX_PYTHON_JIT_BYTES 2048
// Its entry saves six registers and aligns the stack, and then calls that code.
#define PYTHON_ENTRY_BYTES 64

// Where the innermost call of the C interpreter above sp has its mark on the stack, or 0.
static uint64_t find_interpreter_mark(const struct heap_stack *stack, uint64_t sp)
{
	for (size_t i = 0; i < MIN(stack->count, HEAP_FRAMES); i++)
		if (!stack->frames[i].code && stack->frames[i].place > sp)
			return stack->frames[i].place;
	return 0;
}

// Whether slot holds the address of a return into the native frame that contains mark.
static bool returns_to_mark(const RuleQuery *query, uint64_t slot, uint64_t fp, uint64_t mark)
{
	uint64_t pc;
	const Mapping *mapping = rule_query_return(query, slot, &pc);
	if (!mapping || !mapping->binary)
		return false;

	const Rule *rule = rule_cache_find(query->rules, mapping->binary,
					   pc - 1 - mapping->start + mapping->offset);
	if (!rule || rule->cfa_count != 1 || rule->cfa[0].atom != DW_OP_bregx)
		return false;
	uint64_t base = rule->cfa[0].reg == REG_FP ? fp : slot + CALL_BYTES,
		 end = base + rule->cfa[0].number;
	return slot < mark && mark < end && rule_query_return(query, end - CALL_BYTES, &pc);
}

static bool may_be_python_entry(const RuleQuery *query, uint64_t sp, uint64_t slot)
{
	uint64_t pc;
	const Mapping *called = rule_query_return(query, slot - PYTHON_ENTRY_BYTES, &pc);

	return slot - sp < PYTHON_ENTRY_BYTES || (called && !called->binary);
}

// Before 3.15, CPython's JIT uses the frame pointer's register for other things. The interpreter
// calls it through an entry that first saves that register, and the interpreter's own frame is
// known by its mark. So the return address is the one that leads there.
const Rule *cpython_rule(RuleQuery *query, uint64_t pc, uint64_t sp)
{
	const struct heap_stack *stack = event_heap_stack(query->event);
	if (MACHINE_IS_ARM64 || !stack || stack->runtime != RUNTIME_CPYTHON)
		return NULL;

	uint64_t mark = find_interpreter_mark(stack, sp);
	for (uint64_t slot = sp; slot < MIN(mark, sp + MAX_PYTHON_JIT_BYTES); slot += 8) {
		uint64_t fp = query->snapshot->regs[REG_FP];
		if (!may_be_python_entry(query, sp, slot) ||
		    (slot > sp && !snapshot_word(query->snapshot, slot - 8, &fp)) ||
		    !returns_to_mark(query, slot, fp, mark))
			continue;
		query->found = rule_frame_pointer;
		query->found.cfa[0] = rule_plain(REG_SP, (int)(slot - sp) + CALL_BYTES).cfa[0];
		query->found.saved_count -= slot == sp;
		return &query->found;
	}
	return NULL;
}
