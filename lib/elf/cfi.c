#include "elf/cfi.h"

#include "elf/scan.h"
#include "elf/stubs.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <stdlib.h>
#include <string.h>

// From the syscall instruction of clone to the parent's return, and to the child's first call.
#define CLONE_TAIL_BYTES 16
#define MAX_ROWS_SKIPPED 16
// ld.so's entry code, the longest.
#define ENTRY_BYTES 64

struct Cfi {
	const Image *image;
	Dwarf_CFI *eh_frame;
	Dwarf *dwarf; // opened only when .eh_frame has no answer, since that can take long
	bool tried_dwarf, may_scan;
};

Cfi *cfi_new(const Image *image, bool may_scan)
{
	Cfi *cfi = g_new0(Cfi, 1);

	cfi->image = image;
	cfi->may_scan = may_scan;
	cfi->eh_frame = dwarf_getcfi_elf(image->elf);
	return cfi;
}

void cfi_free(Cfi *cfi)
{
	if (cfi->eh_frame)
		dwarf_cfi_end(cfi->eh_frame);
	dwarf_end(cfi->dwarf);
	g_free(cfi);
}

// Caller frees with free().
static Dwarf_Frame *find_frame(Cfi *cfi, uint64_t address)
{
	Dwarf_Frame *frame = NULL;
	GElf_Shdr header;

	if (cfi->eh_frame && !dwarf_cfi_addrframe(cfi->eh_frame, address, &frame))
		return frame;
	if (!cfi->tried_dwarf && (image_section(cfi->image, ".debug_frame", &header) ||
				  image_section(cfi->image, ".zdebug_frame", &header)))
		cfi->dwarf = image_dwarf(cfi->image);
	cfi->tried_dwarf = true;
	Dwarf_CFI *debug_frame = cfi->dwarf ? dwarf_getcfi(cfi->dwarf) : NULL;
	return debug_frame && !dwarf_cfi_addrframe(debug_frame, address, &frame) ? frame : NULL;
}

static bool fits(Dwarf_Word number)
{
	return (int64_t)number == (int32_t)number;
}

static bool is_breg(const Dwarf_Op *op)
{
	return op->atom >= DW_OP_breg0 && op->atom <= DW_OP_breg31 &&
	       op->atom - DW_OP_breg0 < REG_COUNT;
}

static bool push_op(Rule *rule, int atom, Dwarf_Word reg, Dwarf_Word number)
{
	if (rule->cfa_count == MAX_CFA_OPS || reg >= REG_COUNT || !fits(number))
		return false;
	rule->cfa[rule->cfa_count++] = (CfaOp){ (int32_t)number, atom, reg };
	return true;
}

static bool convert_op(Rule *rule, const Dwarf_Op *op)
{
	if (op->atom == DW_OP_bregx)
		return push_op(rule, DW_OP_bregx, op->number, op->number2);
	if (is_breg(op))
		return push_op(rule, DW_OP_bregx, op->atom - DW_OP_breg0, op->number);
	if (op->atom >= DW_OP_lit0 && op->atom <= DW_OP_lit31)
		return push_op(rule, DW_OP_consts, 0, op->atom - DW_OP_lit0);
	if (op->atom >= DW_OP_const1u && op->atom <= DW_OP_consts)
		return push_op(rule, DW_OP_consts, 0, op->number);
	if (op->atom == DW_OP_plus_uconst)
		return push_op(rule, DW_OP_consts, 0, op->number) &&
		       push_op(rule, DW_OP_plus, 0, 0);
	return push_op(rule, op->atom, 0, 0);
}

// Knows the forms that compilers, glibc and OpenSSL emit.
static bool convert_place(const Dwarf_Op *ops, size_t count, Saved *saved)
{
	saved->in_memory = ops[count - 1].atom != DW_OP_stack_value;
	count -= !saved->in_memory;
	// libdw puts the frame address before every expression, whether it is used or not.
	if (count == 2 && ops[0].atom == DW_OP_call_frame_cfa && is_breg(&ops[1])) {
		ops++;
		count--;
	}

	Dwarf_Word offset = 0;
	if (count == 1 && ops[0].atom == DW_OP_regx && ops[0].number < REG_COUNT) {
		saved->base = ops[0].number;
		saved->in_memory = false;
	} else if (count == 1 && is_breg(&ops[0])) {
		saved->base = ops[0].atom - DW_OP_breg0;
		offset = ops[0].number;
	} else if (count >= 1 && count <= 2 && ops[0].atom == DW_OP_call_frame_cfa &&
		   (count == 1 || ops[1].atom == DW_OP_plus_uconst)) {
		saved->base = REG_CFA;
		offset = count == 2 ? ops[1].number : 0;
	} else {
		return false;
	}
	saved->offset = (int32_t)offset;
	return fits(offset);
}

// libdw 0.188 reports an unspecified rbx as undefined, and ld.so has frames based on it. So a
// register without a place is left to the unwinder, which keeps the callee-saved ones.
static bool convert_register(Dwarf_Frame *frame, int reg, Rule *rule)
{
	Dwarf_Op room[3], *ops;
	size_t count;

	if (dwarf_frame_register(frame, reg == REG_PC ? REG_RETURN : reg, room, &ops, &count))
		return false;
	if (!count && reg == REG_PC && ops)
		rule->flags |= RULE_ROOT;
	else if (!count && reg == REG_PC && !CALL_BYTES)
		rule->saved[rule->saved_count++] = (Saved){ 0, REG_PC, REG_RETURN };
	if (!count)
		return true;
	Saved saved = { .reg = reg };
	if (!convert_place(ops, count, &saved)) {
		// Its place is beyond us. Make sure that no caller uses a stale value.
		saved = (Saved){ INT32_MIN, reg, REG_CFA, true, 0 };
	} else if (reg == REG_SP && saved.base == REG_CFA && !saved.in_memory && !saved.offset) {
		return true;
	}
	rule->saved[rule->saved_count++] = saved;
	return true;
}

// On arm64, glibc's rules for its lazy binding leave out the pair of registers that the PLT has
// pushed. That puts the return address above the frame, where no call leaves it.
static void mend_lazy_binding(Rule *rule)
{
	enum { PAIR_BYTES = 16, SECOND_OF_PAIR = 8 };
	Saved *end = rule->saved + rule->saved_count;
	bool is_above = false;

	for (const Saved *saved = rule->saved; saved < end; saved++)
		is_above |= saved->reg == REG_PC && saved->base == REG_CFA &&
			    saved->offset == SECOND_OF_PAIR;
	if (!is_above || rule->flags || rule->cfa_count != 1 ||
	    rule->cfa[0].number > INT32_MAX - PAIR_BYTES)
		return;
	rule->cfa[0].number += PAIR_BYTES;
	for (Saved *saved = rule->saved; saved < end; saved++)
		if (saved->base == REG_CFA && saved->offset > INT32_MIN + PAIR_BYTES)
			saved->offset -= PAIR_BYTES;
}

static bool convert_frame(Dwarf_Frame *frame, Rule *rule)
{
	Dwarf_Op *ops;
	size_t count;
	bool is_signal;

	if (dwarf_frame_info(frame, NULL, NULL, &is_signal) != REG_RETURN ||
	    dwarf_frame_cfa(frame, &ops, &count))
		return false;
	*rule = (Rule){ .flags = is_signal ? RULE_SIGNAL : 0 };
	for (size_t i = 0; i < count; i++)
		if (!convert_op(rule, &ops[i]))
			return false;
	// A link register is the caller's pc, and of no other use to it.
	for (int reg = 0; reg < REG_COUNT; reg++)
		if ((reg != REG_RETURN || CALL_BYTES > 0) && !convert_register(frame, reg, rule))
			return false;
	if (MACHINE_IS_ARM64)
		mend_lazy_binding(rule);
	return true;
}

static bool table_rule(Cfi *cfi, uint64_t address, Rule *rule)
{
	Dwarf_Frame *frame = find_frame(cfi, address);
	bool found = frame && convert_frame(frame, rule);

	free(frame);
	return found;
}

// glibc ends clone's rules just before its syscall, because they are wrong for the child. The
// parent still has the frame it had, and the unwinder knows the child by its empty stack.
static bool clone_rule(Cfi *cfi, uint64_t address, Rule *rule)
{
	for (uint64_t at = address; address - at < CLONE_TAIL_BYTES; at--) {
		if (HAS_CODE(cfi->image, at, SYSCALL_INSTRUCTION))
			return !table_rule(cfi, at, rule) && table_rule(cfi, at - 1, rule);
	}
	return false;
}

static bool entry_rule(const Image *image, uint64_t address, Rule *rule)
{
	*rule = (Rule){ .flags = RULE_ROOT };
	return image->header.e_entry && address - image->header.e_entry < ENTRY_BYTES;
}

// On arm64, glibc's _start says that it has no caller only after its first instruction, where every
// process takes a page fault. A library's entry can be any function.
static bool first_instruction_rule(Cfi *cfi, uint64_t address, Rule *rule)
{
	enum { INSTRUCTION_BYTES = 4 };

	return MACHINE_IS_ARM64 && address == cfi->image->header.e_entry &&
	       table_rule(cfi, address + INSTRUCTION_BYTES, rule) && rule->flags & RULE_ROOT;
}

bool cfi_rule(Cfi *cfi, uint64_t address, Rule *rule)
{
	if (cfi->image->header.e_machine != NATIVE_MACHINE)
		return false;
	return first_instruction_rule(cfi, address, rule) || table_rule(cfi, address, rule) ||
	       clone_rule(cfi, address, rule) || stub_rule(cfi->image, address, rule) ||
	       entry_rule(cfi->image, address, rule) ||
	       (cfi->may_scan && scan_rule(cfi->image, address, rule));
}

static bool find_row(Cfi *cfi, uint64_t address, Dwarf_Addr *start, Dwarf_Addr *end)
{
	Dwarf_Frame *frame = find_frame(cfi, address);
	bool found = frame && dwarf_frame_info(frame, start, end, NULL) == REG_RETURN;

	free(frame);
	return found && *start <= address && address < *end;
}

// After DW_CFA_restore_state libdw can give the start of an earlier row. Its ends are right.
void cfi_rule_extent(Cfi *cfi, uint64_t address, uint64_t *start, uint64_t *end)
{
	Dwarf_Addr at, row_end, next, unused;
	Rule rule;

	if (!table_rule(cfi, address, &rule) || !find_row(cfi, address, &at, &row_end))
		return;
	*end = row_end;
	for (int i = 0; i < MAX_ROWS_SKIPPED && at <= address && find_row(cfi, at, &unused, &next);
	     i++, at = next)
		if (next == row_end)
			*start = at;
}

bool cfi_function_start(Cfi *cfi, uint64_t address, uint64_t *start)
{
	Dwarf_Frame *frame = NULL;

	if (!cfi->eh_frame || dwarf_cfi_addrframe(cfi->eh_frame, address, &frame))
		return false;
	free(frame);
	return image_function_before(cfi->image, address, start);
}
