// The vDSO needs this too: on arm64 the kernel builds it without tables.
#include "elf/scan.h"

#include "arch/arm64/words.h"
#include "base/intern.h"

#include <dwarf.h>

#define MAX_INSTRUCTIONS 4000
#define MAX_FRAME_BYTES (1 << 24)

// A value in terms of the registers where the scan began: one of those plus an offset, or the word
// there. It has the form of a Saved, with this base if it is unknown.
#define LOST REG_CFA
static const Saved lost = { .base = LOST };

enum { FRAME_POINTER, LINK, FOLLOWED };

typedef struct {
	uint64_t address;
	Saved sp, values[FOLLOWED];
	Saved slots[FOLLOWED], stored[FOLLOWED]; // where each was last stored, and what it then was
} State;

static Saved plus(Saved value, int64_t offset)
{
	int64_t sum = value.offset + offset;

	value.offset = (int32_t)sum;
	return value.base == LOST || value.in_memory || ABS(sum) > MAX_FRAME_BYTES ? lost : value;
}

static bool is_same(Saved a, Saved b)
{
	return a.base == b.base && a.offset == b.offset && a.in_memory == b.in_memory;
}

static void transfer(State *state, uint32_t reg, Saved place, bool is_load)
{
	uint32_t index = reg - REG_FP;

	if (index >= FOLLOWED)
		return;
	if (!is_load) {
		state->slots[index] = place;
		state->stored[index] = state->values[index];
	} else if (place.base != LOST && is_same(place, state->slots[index])) {
		state->values[index] = state->stored[index];
	} else {
		state->values[index] = place;
		state->values[index].in_memory = place.base != LOST;
	}
}

// Of loads and stores only those that address the stack by sp matter. mode is 1 if they move it
// afterwards, and 3 if before.
static void follow_memory(State *state, uint32_t word)
{
	bool is_pair = (word & 0x3a000000) == 0x28000000, is_vector = word >> 26 & 1;
	bool is_scaled = !is_pair && word >> 24 & 1, is_load = word >> 22 & 1;
	uint32_t size = word >> 30, mode = is_pair   ? field(word, 23, 2) :
					   is_scaled ? 0 :
						       field(word, 10, 2);
	int64_t offset = is_pair ?
				 signed_field(word, 15, 7) * (4 << (is_vector ? size : size / 2)) :
			 is_scaled ? (int64_t)field(word, 10, 12) << size :
				     signed_field(word, 12, 9);
	Saved place = plus(state->sp, mode == 1 ? 0 : offset);

	if (field(word, 5, 5) != REG_SP || (!is_pair && !is_scaled && word >> 21 & 1))
		return;
	if (!is_vector && size == (is_pair ? 2 : 3)) {
		transfer(state, field(word, 0, 5), place, is_load);
		transfer(state, is_pair ? field(word, 10, 5) : 0, plus(place, 8), is_load);
	}
	if (mode & 1)
		state->sp = plus(state->sp, offset);
}

// add and sub with a number, which is also how sp is moved from and to another register.
static void follow_sum(State *state, uint32_t word)
{
	uint32_t from = field(word, 5, 5), to = field(word, 0, 5);
	int64_t number = (int64_t)field(word, 10, 12) << (word >> 22 & 1 ? 12 : 0);
	Saved source = from == REG_SP ? state->sp :
		       from == REG_FP ? state->values[FRAME_POINTER] :
					lost;
	Saved sum = plus(source, word >> 30 & 1 ? -number : number);

	if (to == REG_SP)
		state->sp = sum;
	else if (to >= REG_FP)
		state->values[to - REG_FP] = sum;
}

static void follow_data(State *state, uint32_t word)
{
	uint32_t to = field(word, 0, 5);
	bool is_arithmetic = (word & 0x1c000000) == 0x10000000 || (word & 0x0e000000) == 0x0a000000;
	// A sum with a register, and `and` with a number, can write sp too.
	bool may_write_sp = (word & 0xbfe00000) == 0x8b200000 || (word & 0xff800000) == 0x92000000;

	if ((word & 0x3a000000) == 0x28000000 || (word & 0x3a000000) == 0x38000000)
		follow_memory(state, word);
	else if ((word & 0xbf800000) == 0x91000000)
		follow_sum(state, word);
	else if (to == REG_SP && may_write_sp)
		state->sp = lost;
	else if (is_arithmetic && to - REG_FP < FOLLOWED)
		state->values[to - REG_FP] = lost;
}

// False if this way has lost track, as after a call that does not return.
static bool rule_at_return(const State *state, Rule *rule)
{
	Saved link = state->values[LINK], frame = state->values[FRAME_POINTER];

	if (state->sp.base == LOST || state->sp.offset < 0 || link.base == LOST)
		return false;
	link.reg = REG_PC;
	frame = frame.base == LOST ? (Saved){ INT32_MIN, 0, REG_CFA, true } : frame;
	frame.reg = REG_FP;
	*rule = (Rule){
		0, 1, 2, { { state->sp.offset, DW_OP_bregx, state->sp.base } }, { link, frame }
	};
	return true;
}

// Appends the states that follow. True at a return, or at the jump of a stub, which uses x16 or
// x17.
static bool advance(const Image *image, State state, GArray *pending)
{
	uint32_t word = image_u32(image, state.address);
	uint64_t target = 0;
	Flow flow = flow_of(word, state.address, &target);

	if (flow == FLOW_NONE)
		follow_data(&state, word);
	if (flow == FLOW_CALL || flow == FLOW_CALL_REGISTER)
		state.values[LINK] = lost;
	state.address += WORD_BYTES;
	if (flow != FLOW_JUMP && flow != FLOW_JUMP_REGISTER && flow < FLOW_RETURN)
		g_array_append_val(pending, state);
	state.address = target;
	if (flow >= FLOW_JUMP && flow <= FLOW_IF_BIT)
		g_array_append_val(pending, state);
	return flow == FLOW_RETURN || (flow == FLOW_JUMP_REGISTER && field(word, 6, 4) == 8);
}

bool scan_rule(const Image *image, uint64_t address, Rule *rule)
{
	g_autoptr(GArray) pending = array_new(State);
	g_autoptr(GHashTable) seen = idmap_new(NULL);
	State first = { (address + 1) & ~3ULL,
			{ .base = REG_SP },
			{ { .base = REG_FP },
			  address % WORD_BYTES ? lost : (Saved){ .base = REG_RETURN } },
			{ lost, lost } };
	bool is_found = false;

	g_array_append_val(pending, first);
	for (guint i = 0; i < MIN(pending->len, MAX_INSTRUCTIONS); i++) {
		State state = g_array_index(pending, State, i);
		Rule found;
		if (!g_hash_table_add(seen, ID(state.address)) || !advance(image, state, pending) ||
		    !rule_at_return(&state, &found))
			continue;
		if (is_found && memcmp(&found, rule, sizeof(found)) != 0)
			return false;
		*rule = found;
		is_found = true;
	}
	return is_found;
}

// The code that a fiber returns to ends it at once, so it calls without saving its link register.
Landing scan_landing(const Image *image, uint64_t address)
{
	enum { MAX_STEPS = 4 };
	uint64_t target;
	Flow flow = flow_of(image_u32(image, address - WORD_BYTES), address - WORD_BYTES, &target);
	State state = { address, { .base = REG_SP } };

	if (flow == FLOW_CALL || flow == FLOW_CALL_REGISTER)
		return LANDING_AFTER_CALL;
	for (uint64_t at = address; at < address + MAX_STEPS * WORD_BYTES; at += WORD_BYTES) {
		flow = flow_of(image_u32(image, at), at, &target);
		if (flow != FLOW_NONE)
			return flow == FLOW_CALL && !state.sp.offset ? LANDING_NO_RETURN :
								       LANDING_OTHER;
		follow_data(&state, image_u32(image, at));
	}
	return LANDING_OTHER;
}
