#include "unwind/unwind.h"

#include "unwind/fiber.h"

#include <dwarf.h>
#include <string.h>

typedef struct {
	const Snapshot *snapshot;
	uint64_t regs[REG_COUNT + 1]; // the last is REG_CFA
	// A bit for each. Most saved registers are never needed, so regs has only their addresses.
	uint64_t known, in_memory, untouched;
	uint64_t sp; // of the frame that it is leaving
	UnwindKey *key;
	uint64_t resume_pc, resume_sp; // where a task's frames go on, or 0
	bool ran_out;
} Walk;

const Rule rule_frame_pointer = {
	.cfa_count = 1,
	.cfa = { { 16, DW_OP_bregx, REG_FP } },
	.saved_count = 2,
	.saved = { { -8, REG_PC, REG_CFA, true }, { -16, REG_FP, REG_CFA, true } },
};

Rule rule_plain(int reg, int offset)
{
	return (Rule){
		.cfa_count = 1,
		.cfa = { { offset, DW_OP_bregx, reg } },
		.saved_count = 1,
		.saved = { CALL_BYTES ? (Saved){ -CALL_BYTES, REG_PC, REG_CFA, true } :
					(Saved){ 0, REG_PC, REG_RETURN } },
	};
}

bool rule_is_valid(const Rule *rule)
{
	if (rule->cfa_count > MAX_CFA_OPS || rule->saved_count > REG_COUNT)
		return false;
	for (size_t i = 0; i < rule->cfa_count; i++)
		if (rule->cfa[i].reg >= REG_COUNT)
			return false;
	for (size_t i = 0; i < rule->saved_count; i++)
		if (rule->saved[i].reg >= REG_COUNT || rule->saved[i].base > REG_CFA)
			return false;
	return true;
}

static inline void add_key_word(Walk *walk, KeyWord word)
{
	if (walk->key && walk->key->count++ < MAX_KEY_WORDS)
		walk->key->at[walk->key->count - 1] = word;
}

static inline bool read_word(Walk *walk, uint64_t address, uint64_t *word)
{
	if (!snapshot_word(walk->snapshot, address, word)) {
		walk->ran_out |= address >= walk->sp;
		return false;
	}
	add_key_word(walk, (KeyWord){ address, *word });
	return true;
}

// Every use of a register comes after this. Returns whether regs has its value.
static inline bool fetch(Walk *walk, int reg)
{
	uint64_t bit = REG_BIT(reg);

	if (!(walk->known & bit) ||
	    (walk->in_memory & bit && !read_word(walk, walk->regs[reg], &walk->regs[reg])))
		return false;
	if (walk->untouched & bit)
		add_key_word(walk, (KeyWord){ reg, walk->regs[reg], .is_register = true });
	walk->in_memory &= ~bit;
	walk->untouched &= ~bit;
	return true;
}

static bool apply_binary(int atom, uint64_t *left, uint64_t right)
{
	switch (atom) {
	case DW_OP_plus:
		*left += right;
		return true;
	case DW_OP_minus:
		*left -= right;
		return true;
	case DW_OP_mul:
		*left *= right;
		return true;
	case DW_OP_and:
		*left &= right;
		return true;
	case DW_OP_shl:
		*left <<= right & 63;
		return true;
	case DW_OP_ge:
		*left = (int64_t)*left >= (int64_t)right;
		return true;
	default:
		return false;
	}
}

static bool evaluate_cfa(Walk *walk, const Rule *rule)
{
	uint64_t stack[MAX_CFA_OPS];
	size_t depth = 0;

	for (const CfaOp *op = rule->cfa; op < rule->cfa + rule->cfa_count; op++) {
		if (op->atom == DW_OP_bregx) {
			if (!fetch(walk, op->reg))
				return false;
			stack[depth++] = walk->regs[op->reg] + op->number;
		} else if (op->atom == DW_OP_consts) {
			stack[depth++] = (int64_t)op->number;
		} else if (op->atom == DW_OP_deref) {
			if (!depth || !read_word(walk, stack[depth - 1], &stack[depth - 1]))
				return false;
		} else {
			if (depth < 2 ||
			    !apply_binary(op->atom, &stack[depth - 2], stack[depth - 1]))
				return false;
			depth--;
		}
	}
	if (!depth)
		return false;
	walk->regs[REG_CFA] = stack[depth - 1];
	return true;
}

// Nearly every rule is a register plus an offset.
static bool find_cfa(Walk *walk, const Rule *rule)
{
	const CfaOp *op = rule->cfa;

	if (rule->cfa_count == 1 && op->atom == DW_OP_bregx && fetch(walk, op->reg))
		walk->regs[REG_CFA] = walk->regs[op->reg] + op->number;
	else if (!evaluate_cfa(walk, rule))
		return false;
	return true;
}

// A register that cannot be read matters only if a later rule needs it.
static void restore_registers(Walk *walk, const Rule *rule)
{
	uint64_t values[REG_COUNT], restored = 0, lost = 0, in_memory = 0;

	for (size_t i = 0; i < rule->saved_count; i++) {
		const Saved *saved = &rule->saved[i];
		uint64_t bit = REG_BIT(saved->reg);
		if (saved->base != REG_CFA && !fetch(walk, saved->base))
			lost |= bit;
		values[i] = walk->regs[saved->base] + saved->offset;
		restored |= bit;
		in_memory |= saved->in_memory ? bit : 0;
	}
	walk->regs[REG_SP] = walk->regs[REG_CFA];
	for (size_t i = 0; i < rule->saved_count; i++)
		walk->regs[rule->saved[i].reg] = values[i];
	walk->known = ((walk->known & CALLEE_SAVED) | REG_BIT(REG_SP) | restored) & ~lost;
	walk->in_memory = (walk->in_memory & ~restored) | in_memory;
	walk->untouched &= ~restored;
}

static bool step(Walk *walk, const Rule *rule)
{
	uint64_t sp = walk->sp = walk->regs[REG_SP], pc = walk->regs[REG_PC];

	walk->ran_out = false;
	if (!find_cfa(walk, rule))
		return false;
	restore_registers(walk, rule);
	if (!fetch(walk, REG_PC) || !fetch(walk, REG_SP))
		return false;
	walk->regs[REG_PC] &= ADDRESS_MASK;
	// vfork holds its return address in a register.
	return rule->flags & (RULE_SIGNAL | RULE_ANY_STACK) || walk->regs[REG_SP] > sp ||
	       (walk->regs[REG_SP] == sp && walk->regs[REG_PC] != pc);
}

// The saved pc is the first byte of a stub, or a return address. Taken as one past an
// instruction, it is right either way.
static void resume(Walk *walk)
{
	walk->regs[REG_RETURN] = walk->snapshot->resume_link;
	walk->regs[REG_PC] = walk->resume_pc + 1;
	walk->regs[REG_SP] = walk->resume_sp;
	walk->known = REG_BIT(REG_RETURN) | REG_BIT(REG_PC) | REG_BIT(REG_SP);
	walk->in_memory = walk->untouched = 0;
	walk->resume_pc = 0;
}

// When C calls back into a task, the function between them has a frame on each stack, and its frame
// pointer leads to the one below C. The one on the task's stack returns to where the task called C.
static void note_callback(Walk *walk, const Rule *rule)
{
	Walk task = *walk;

	if (!step(&task, rule) || !fetch(walk, REG_FP) ||
	    walk->regs[REG_FP] + 16 == task.regs[REG_SP])
		return;
	walk->resume_pc = task.regs[REG_PC];
	walk->resume_sp = task.regs[REG_SP];
}

static bool leave_frame(Walk *walk, const Rule *rule)
{
	if (!(rule->flags & RULE_CALLBACK))
		return step(walk, rule);

	Rule to_c = rule_frame_pointer;
	to_c.flags = RULE_ANY_STACK;
	note_callback(walk, rule);
	return step(walk, &to_c);
}

static void start(Walk *walk, const Snapshot *snapshot, UnwindKey *key)
{
	*walk = (Walk){ .snapshot = snapshot,
			.key = key,
			.resume_pc = snapshot->resume_pc,
			.resume_sp = snapshot->resume_sp };
	walk->known = walk->untouched = REG_BIT(REG_COUNT) - 1;
	memcpy(walk->regs, snapshot->regs, sizeof(snapshot->regs));
	if (key)
		key->count = snapshot->resume_pc ? MAX_KEY_WORDS + 1 : 0;
	fetch(walk, REG_PC);
	fetch(walk, REG_SP);
}

static UnwindEnd follow_rules(const Snapshot *snapshot, const RuleSource *source, uint64_t *pcs,
			      size_t *count, DeadEnd *dead_end)
{
	uint64_t pc = snapshot->regs[REG_PC];
	Walk walk;

	start(&walk, snapshot, source->key);
	for (*count = 0; *count < MAX_USER_FRAMES;) {
		if (source->sps)
			source->sps[*count] = walk.regs[REG_SP];
		pcs[(*count)++] = pc;
		const Rule *rule = source->find(source->context, pc);
		dead_end->lacks_rule = !rule;
		if (!rule)
			return UNWIND_BROKEN;
		bool resumes = rule->flags & RULE_RESUME && walk.resume_pc;
		if (rule->flags & RULE_ROOT && !resumes)
			return UNWIND_COMPLETE;
		// What lies beyond is left from other work, and could pass for a caller.
		if (rule->flags & RULE_RESUME && !resumes && *count > 1)
			return UNWIND_BROKEN;
		// A handler returns to the first byte of a trampoline that never called it.
		bool is_signal = rule->flags & RULE_SIGNAL;
		if (is_signal)
			pcs[*count - 1] = walk.regs[REG_PC];

		if (is_signal || resumes)
			dead_end->first_call = *count + 1;
		if (resumes)
			resume(&walk);
		else if (!leave_frame(&walk, rule))
			return walk.ran_out ? UNWIND_OUT_OF_BYTES : UNWIND_BROKEN;
		pc = walk.regs[REG_PC] - !is_signal;
		if (!source->is_code(source->context, pc)) {
			bool is_call = dead_end->first_call <= *count &&
				       walk.regs[REG_SP] > walk.sp;
			dead_end->end_sp = is_call ? walk.regs[REG_SP] : 0;
			return UNWIND_BROKEN;
		}
	}
	return UNWIND_OUT_OF_BYTES;
}

UnwindEnd unwind(const Snapshot *snapshot, const RuleSource *source, uint64_t pcs[MAX_USER_FRAMES],
		 size_t *count)
{
	DeadEnd dead_end = { pcs, source->sps, .first_call = 1 };
	UnwindEnd end = follow_rules(snapshot, source, pcs, count, &dead_end);
	if (end == UNWIND_COMPLETE)
		return end;

	// A new thread is at first in the code that started it, whose rules are the parent's.
	bool is_new = snapshot->empty_sp && snapshot->regs[REG_SP] == snapshot->empty_sp;
	dead_end.count = is_new ? 1 : *count;
	bool is_whole = is_new || (source->landing && fiber_is_whole(snapshot, source, &dead_end));
	*count = dead_end.count;
	if (!is_whole)
		return end;
	if (source->key)
		source->key->count = MAX_KEY_WORDS + 1;
	return UNWIND_COMPLETE;
}

bool unwind_key_matches(const KeyWord *key, size_t count, const Snapshot *snapshot)
{
	for (const KeyWord *at = key; at < key + count; at++) {
		uint64_t word;
		if (at->is_register)
			word = snapshot->regs[at->where];
		else if (!snapshot_word(snapshot, at->where, &word))
			return false;
		if (word != at->value)
			return false;
	}
	return !snapshot->resume_pc;
}
