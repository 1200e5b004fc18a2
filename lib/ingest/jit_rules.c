#include "ingest/jit_rules.h"

#include "runtime/jit/leaf.h"

#include <dwarf.h>

// The most that CPython's compiled code is taken to keep on the stack.
#define MAX_PYTHON_JIT_BYTES 2048
// Its entry saves six registers and aligns the stack, and then calls that code.
#define PYTHON_ENTRY_BYTES 64

// NULL unless the stack has a return address there.
static const Mapping *code_at(const JitRules *finder, uint64_t slot, uint64_t *pc)
{
	return snapshot_word(finder->snapshot, slot, pc) ? space_find(finder->space, *pc - 1) :
							   NULL;
}

// Whether a rule of a Leaf without a frame finds a return address.
static bool leads_to_code(const JitRules *finder, const Rule *rule)
{
	const uint64_t *regs = finder->snapshot->regs;
	const Saved *saved = &rule->saved[0];
	uint64_t pc;

	if (!saved->in_memory)
		return space_find(finder->space, (regs[saved->base] & ADDRESS_MASK) - 1);
	return code_at(finder, regs[REG_SP] + rule->cfa[0].number + saved->offset, &pc);
}

// A frame can hold the return address of an earlier call at its top, so one that is found there
// counts only together with a sign in the code.
static const Rule *leaf_rule(JitRules *finder, uint64_t pc)
{
	Leaf leaf = jit_leaf_read((Bytes){ event_stack(finder->event)->code, CODE_BYTES });

	if (leaf.kind != LEAF_FRAMELESS && finder->jit && jit_starts_at(finder->jit, pc))
		leaf = (Leaf){ LEAF_TAIL_CALL, rule_plain(REG_SP, CALL_BYTES) };
	finder->found = leaf.rule;
	if (leaf.kind == LEAF_FRAMED)
		return &finder->found;
	if (!leads_to_code(finder, &leaf.rule))
		return leaf.kind == LEAF_FRAMELESS ? NULL : &rule_frame_pointer;
	if (leaf.kind != LEAF_UNKNOWN)
		return &finder->found;
	// What is compiled at run time has frames. Many of the stubs in a JIT's own file have none.
	return space_find(finder->space, pc)->binary ? NULL : &rule_frame_pointer;
}

// Where the innermost call of the C interpreter above sp has its mark on the stack, or 0.
static uint64_t find_interpreter_mark(const struct python_stack *stack, uint64_t sp)
{
	for (size_t i = 0; i < MIN(stack->count, PYTHON_FRAMES); i++)
		if (!stack->frames[i].code && stack->frames[i].place > sp)
			return stack->frames[i].place;
	return 0;
}

// Whether slot holds the address of a return into the native frame that contains mark.
static bool returns_to_mark(const JitRules *finder, uint64_t slot, uint64_t fp, uint64_t mark)
{
	uint64_t pc;
	const Mapping *mapping = code_at(finder, slot, &pc);
	if (!mapping || !mapping->binary)
		return false;

	const Rule *rule = rules_find(finder->rules, mapping->binary,
				      pc - 1 - mapping->start + mapping->offset);
	if (!rule || rule->cfa_count != 1 || rule->cfa[0].atom != DW_OP_bregx)
		return false;
	uint64_t base = rule->cfa[0].reg == REG_FP ? fp : slot + CALL_BYTES,
		 end = base + rule->cfa[0].number;
	return slot < mark && mark < end && code_at(finder, end - CALL_BYTES, &pc);
}

static bool may_be_python_entry(const JitRules *finder, uint64_t sp, uint64_t slot)
{
	uint64_t pc;
	const Mapping *called = code_at(finder, slot - PYTHON_ENTRY_BYTES, &pc);

	return slot - sp < PYTHON_ENTRY_BYTES || (called && !called->binary);
}

// Before 3.15, CPython's JIT uses the frame pointer's register for other things. The interpreter
// calls it through an entry that first saves that register, and the interpreter's own frame is
// known by its mark. So the return address is the one that leads there.
static const Rule *python_rule(JitRules *finder, uint64_t sp)
{
	uint64_t mark = find_interpreter_mark(event_python(finder->event), sp);

	for (uint64_t slot = sp; slot < MIN(mark, sp + MAX_PYTHON_JIT_BYTES); slot += 8) {
		uint64_t fp = finder->snapshot->regs[REG_FP];
		if (!may_be_python_entry(finder, sp, slot) ||
		    (slot > sp && !snapshot_word(finder->snapshot, slot - 8, &fp)) ||
		    !returns_to_mark(finder, slot, fp, mark))
			continue;
		finder->found = rule_frame_pointer;
		finder->found.cfa[0] = rule_plain(REG_SP, (int)(slot - sp) + CALL_BYTES).cfa[0];
		finder->found.saved_count -= slot == sp;
		return &finder->found;
	}
	return NULL;
}

const Rule *jit_rules_find(JitRules *finder, uint64_t pc, uint64_t sp)
{
	const uint64_t *regs = finder->snapshot->regs;
	const Rule *rule = !MACHINE_IS_ARM64 && event_python(finder->event) ?
				   python_rule(finder, sp) :
				   NULL;

	if (rule)
		return rule;
	// In a syscall there is no copy of the code.
	if (pc != regs[REG_PC] || sp != regs[REG_SP] || finder->event->syscall >= 0)
		return &rule_frame_pointer;
	return leaf_rule(finder, pc);
}
