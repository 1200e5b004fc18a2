#include "runtime/cpython/cpython.h"
#include "runtime/rule_query.h"

#include <dwarf.h>

// The most that CPython's compiled code is taken to keep on the stack.
#define MAX_PYTHON_JIT_BYTES 2048

// The interpreter calls that code through an entry. Each way that the two can keep the
// interpreter's frame pointer is counted in bytes below the return address that leads into the
// interpreter.
typedef struct {
	uint64_t call_at; // the return address that leads into the entry
	uint64_t fp_at;	  // 0 if it is still in its register
} EntryShape;

static const EntryShape shapes[] = {
	{ 64, 8 },  // 3.13's entry saves it first, then five more, and aligns the stack.
	{ 48, 56 }, // 3.14's saves only those five. Code that needs the register saves it first.
	{ 48, 0 },
};

// Where the innermost call of the C interpreter above sp has its mark on the stack, or 0.
static uint64_t find_interpreter_mark(const struct heap_stack *stack, uint64_t sp)
{
	for (size_t i = 0; i < MIN(stack->count, HEAP_FRAMES); i++)
		if (!stack->frames[i].code && stack->frames[i].place > sp)
			return stack->frames[i].place;
	return 0;
}

// Whether slot holds the address of a return into the native frame that contains mark. fp is
// that frame's, or NULL if it is not known.
static bool returns_to_mark(const RuleQuery *query, uint64_t slot, const uint64_t *fp,
			    uint64_t mark)
{
	uint64_t pc;
	const Mapping *mapping = rule_query_return(query, slot, &pc);
	if (!mapping || !mapping->binary)
		return false;

	const Rule *rule = rule_cache_find(query->rules, mapping->binary,
					   pc - 1 - mapping->start + mapping->offset);
	if (!rule || rule->cfa_count != 1 || rule->cfa[0].atom != DW_OP_bregx)
		return false;
	if (rule->cfa[0].reg == REG_FP && !fp)
		return true;
	uint64_t base = rule->cfa[0].reg == REG_FP ? *fp : slot + CALL_BYTES,
		 end = base + rule->cfa[0].number;
	return mark < end && rule_query_return(query, end - CALL_BYTES, &pc);
}

static bool fits(const RuleQuery *query, const EntryShape *shape, uint64_t sp, uint64_t slot,
		 uint64_t mark)
{
	uint64_t fp = query->snapshot->regs[REG_FP], pc;
	bool knows_fp = shape->fp_at || sp == query->snapshot->regs[REG_SP];
	const Mapping *called = rule_query_return(query, slot - shape->call_at, &pc);

	if (slot - sp < shape->fp_at ||
	    (shape->fp_at && !snapshot_word(query->snapshot, slot - shape->fp_at, &fp)))
		return false;
	// In the entry itself there is no such call, so only the frame pointer can tell.
	return (slot - sp < shape->call_at ? knows_fp : called && !called->binary) &&
	       returns_to_mark(query, slot, knows_fp ? &fp : NULL, mark);
}

// Before 3.15, CPython's JIT uses the frame pointer's register for other things. But the
// interpreter's own frame is known by its mark, so the return address is the one that leads there.
const Rule *cpython_rule(RuleQuery *query, uint64_t pc, uint64_t sp)
{
	const struct heap_stack *stack = event_heap_stack(query->event);
	if (MACHINE_IS_ARM64 || !stack || stack->runtime != RUNTIME_CPYTHON)
		return NULL;

	uint64_t mark = find_interpreter_mark(stack, sp);
	for (uint64_t slot = sp; slot < MIN(mark, sp + MAX_PYTHON_JIT_BYTES); slot += 8) {
		for (const EntryShape *shape = shapes; shape < shapes + G_N_ELEMENTS(shapes);
		     shape++) {
			if (!fits(query, shape, sp, slot, mark))
				continue;
			Rule *rule = &query->found;
			*rule = rule_plain(REG_SP, (int)(slot - sp) + CALL_BYTES);
			if (shape->fp_at)
				rule->saved[rule->saved_count++] = (Saved){
					-CALL_BYTES - (int)shape->fp_at, REG_FP, REG_CFA, true
				};
			return rule;
		}
	}
	return NULL;
}
