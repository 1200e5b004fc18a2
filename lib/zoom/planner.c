#include "zoom/planner.h"

#include "base/bytes.h"
#include "base/intern.h"
#include "elf/stubs.h"
#include "zoom/code.h"
#include "zoom/functions.h"

#include <dwarf.h>
#include <inttypes.h>

#define MAX_PART_BYTES (1 << 20)
#define MAX_SKIPPED 3

typedef struct {
	Object *object;
	const Functions *functions;
	GArray *parts;	   // Function; the first holds the entry
	GArray *steps;	   // sorted by address once all parts are read
	GHashTable *sites; // ID(address) to ID(1 + its index in the plan)
	Plan *plan;
} Planner;

// A frame's address is the caller's stack pointer. This is it while nothing is pushed.
static const struct operand bare_frame = { CALL_BYTES, REG_SP, NO_REGISTER };

static uint64_t offset_of(const Planner *planner, uint64_t address)
{
	uint64_t offset = 0;

	image_offset(object_image(planner->object), address, &offset);
	return offset;
}

// Knows a register plus a number, and the word there, which realigned stacks use.
static bool frame_at(const Planner *planner, uint64_t address, struct operand *frame)
{
	Rule rule;

	if (!object_rule(planner->object, offset_of(planner, address), &rule) || !rule.cfa_count ||
	    rule.cfa_count > 2 || rule.cfa[0].atom != DW_OP_bregx ||
	    (rule.cfa_count == 2 && rule.cfa[1].atom != DW_OP_deref))
		return false;
	*frame = (struct operand){ rule.cfa[0].number, rule.cfa[0].reg, NO_REGISTER, 0,
				   rule.cfa_count == 2 };
	return true;
}

static bool surely_has_frame(const Planner *planner, uint64_t address)
{
	struct operand frame;

	return frame_at(planner, address, &frame) &&
	       (frame.base != REG_SP || frame.displacement != bare_frame.displacement);
}

static bool is_inside(const Planner *planner, uint64_t address)
{
	array_each(const Function, part, planner->parts)
		if (address >= part->start && address < part->end)
			return true;
	return false;
}

static bool add_part(Planner *planner, const Function *part, GError **err)
{
	if (planner->parts->len == ZOOM_MAX_PARTS)
		return fail(err, ERROR_FAILED, "its code is in more than %d pieces",
			    ZOOM_MAX_PARTS);
	if (part->end - part->start > MAX_PART_BYTES)
		return fail(err, ERROR_FAILED, "it has more than 1 MiB of code");
	array_each(const Function, other, planner->parts)
		if (part->start < other->end && other->start < part->end)
			return fail(err, ERROR_FAILED, "its symbols overlap");
	planner->plan->summary.parts[planner->parts->len] =
		(struct part){ offset_of(planner, part->start), part->end - part->start };
	g_array_append_val(planner->parts, *part);
	return code_read(object_image(planner->object), part->start, part->end, planner->steps,
			 err);
}

// A jump out of the function is a tail call if it goes to a function's start with the frame gone.
// Otherwise the function goes on there.
static bool follow_jump(Planner *planner, Step jump, GError **err)
{
	g_autofree char *stub = stub_name(object_image(planner->object), jump.target);
	bool has_frame = surely_has_frame(planner, jump.address);
	Function there;

	if (stub || !functions_at(planner->functions, jump.target, &there))
		return !has_frame ||
		       fail(err, ERROR_FAILED,
			    "it goes on at 0x%" PRIx64 ", in code of unknown extent", jump.target);
	// A linkage table has one entry in the unwind table for all its stubs.
	bool is_middle = there.start != jump.target && there.symbol;
	return !(has_frame || is_middle || function_is_cold(&there)) ||
	       add_part(planner, &there, err);
}

// A case of a switch can be all that leads to a cold part. The table's length is not known, so it
// is read while it points into the function, or into code that starts with a frame already there.
static bool follow_table(Planner *planner, uint64_t table, size_t width, GError **err)
{
	Bytes bytes = {};
	Function there;

	bytes.data = image_bytes(object_image(planner->object), table, &bytes.size);
	for (size_t at = 0; at + width <= bytes.size; at += width) {
		uint64_t target = width == 8 ? bytes_u64(bytes, at) :
					       table + (int32_t)bytes_u32(bytes, at);
		if (is_inside(planner, target))
			continue;
		if (!functions_at(planner->functions, target, &there) ||
		    !surely_has_frame(planner, there.start))
			break;
		if (target == there.start && !add_part(planner, &there, err))
			return false;
	}
	return true;
}

// Position-independent code loads a table's address first, perhaps long before.
static bool follow_step(Planner *planner, Step step, bool has_switch, GError **err)
{
	if (step.is_lea && step.refers_to && has_switch)
		return follow_table(planner, step.refers_to, 4, err);
	if (step.kind != STEP_JUMP)
		return true;
	if (step.operand.is_memory && step.operand.base == NO_REGISTER)
		return follow_table(planner, step.operand.displacement, 8, err);
	return step.is_indirect || is_inside(planner, step.target) ||
	       follow_jump(planner, step, err);
}

static int by_address(const void *a, const void *b)
{
	return COMPARE(((const Step *)a)->address, ((const Step *)b)->address);
}

static bool read_parts(Planner *planner, const Function *function, GError **err)
{
	bool has_switch = false;
	Function cold;

	if (!add_part(planner, function, err) ||
	    (functions_cold_part(planner->functions, function, &cold) &&
	     !add_part(planner, &cold, err)))
		return false;
	array_each(const Step, step, planner->steps)
		has_switch |= step->kind == STEP_JUMP && step->is_indirect;
	for (guint i = 0; i < planner->steps->len; i++)
		if (!follow_step(planner, g_array_index(planner->steps, Step, i), has_switch, err))
			return false;
	g_array_sort(planner->steps, by_address);
	return true;
}

// Old code jumps over a lock prefix when there is only one thread.
static Step *step_at(const Planner *planner, uint64_t address)
{
	size_t after = count_up_to(planner->steps, offsetof(Step, address), address);
	Step *step = after ? &g_array_index(planner->steps, Step, after - 1) : NULL;

	return step && (step->address == address ||
			(step->is_locked && step->address + 1 == address)) ?
		       step :
		       NULL;
}

static Step *next_step(const Planner *planner, const Step *step)
{
	return step_at(planner, step->address + step->size);
}

static uint64_t entry_address(const Planner *planner)
{
	return g_array_index(planner->parts, Function, 0).start;
}

static void mark_reached(const Planner *planner)
{
	g_autoptr(GPtrArray) pending = g_ptr_array_new();

	g_ptr_array_add(pending, step_at(planner, entry_address(planner)));
	while (pending->len) {
		Step *step = g_ptr_array_steal_index(pending, pending->len - 1);
		if (!step || step->is_reached)
			continue;
		step->is_reached = true;
		if (step->target)
			g_ptr_array_add(pending, step_at(planner, step->target));
		if (step->kind <= STEP_CALL || step->condition != ALWAYS)
			g_ptr_array_add(pending, next_step(planner, step));
	}
}

// Hand-written code can keep tables between its instructions, and a probe would change them. What
// no jump leads to is taken for code only where a switch or an exception could lead there.
static bool check_boundaries(const Planner *planner, GError **err)
{
	bool has_switch = false, has_call = false;

	mark_reached(planner);
	array_each(const Step, step, planner->steps) {
		has_switch |= step->is_reached && step->kind == STEP_JUMP && step->is_indirect;
		has_call |= step->is_reached && step->kind == STEP_CALL;
	}
	array_each(Step, step, planner->steps) {
		step->is_reached |= has_switch || has_call;
		if (!step->is_reached)
			continue;
		if (is_inside(planner, step->target) && !step_at(planner, step->target))
			return fail(err, ERROR_FAILED,
				    "it jumps into the middle of an instruction, at 0x%" PRIx64,
				    step->target);
		// The address of a label is for a computed goto.
		bool is_label = step->is_lea && step_at(planner, step->refers_to) &&
				(has_switch || step->refers_to == entry_address(planner));
		if (is_inside(planner, step->refers_to) && !is_label)
			return fail(err, ERROR_FAILED, "it has data among its code, at 0x%" PRIx64,
				    step->refers_to);
	}
	return true;
}

// The first instruction from here on that can have a probe, if the code runs straight to it.
static const Step *settle(const Planner *planner, const Step *step)
{
	while (step && step->is_delicate && step->kind == STEP_PLAIN)
		step = next_step(planner, step);
	return step && !step->is_delicate ? step : NULL;
}

static bool may_be_jumped_to(const Planner *planner, const Step *step)
{
	array_each(const Step, jump, planner->steps)
		if (jump->kind == STEP_JUMP && (jump->is_indirect || jump->target == step->address))
			return true;
	return false;
}

// An instruction that the kernel emulates costs one trap less, and most functions have one among
// their first few.
static const Step *cheapest_entry(const Planner *planner, const Step *first, struct operand *frame)
{
	const Step *step = first;

	for (int i = 0; i < MAX_SKIPPED && !step->is_emulated && step->kind == STEP_PLAIN; i++) {
		step = next_step(planner, step);
		if (!step || step->is_delicate || may_be_jumped_to(planner, step))
			break;
		if (step->is_emulated && frame_at(planner, step->address, frame))
			return step;
	}
	*frame = bare_frame;
	return first;
}

static uint32_t add_site(Planner *planner, const Step *step, struct operand frame)
{
	GArray *sites = planner->plan->sites;

	if (!idmap_get(planner->sites, step->address)) {
		struct site site = { offset_of(planner, step->address), frame, step->operand,
				     .flags = (step->is_emulated ? SITE_EMULATED : 0) |
					      (step->is_indirect ? SITE_INDIRECT : 0),
				     .condition = step->condition };
		g_array_append_val(sites, site);
		idmap_add(planner->sites, step->address, sites->len);
	}
	return idmap_get(planner->sites, step->address) - 1;
}

static struct site *site_of(const Planner *planner, uint32_t index)
{
	return &g_array_index(planner->plan->sites, struct site, index);
}

static void add_call(Planner *planner, const Step *step, PlannedCall call)
{
	uint16_t tally = TALLY_FIRST_CALL + planner->plan->calls->len;

	call.target = step->target ? offset_of(planner, step->target) : 0;
	g_array_append_val(planner->plan->calls, call);
	site_of(planner, call.site)->calls = tally;
	if (call.after != NO_SITE)
		site_of(planner, call.after)->follows = tally;
}

static int edge_flags(const Planner *planner, const Step *step, const Step *entry)
{
	if (step->kind == STEP_RETURN)
		return SITE_EXIT;
	if (step->kind != STEP_JUMP || step->is_switch)
		return 0;
	if (step->is_indirect)
		return surely_has_frame(planner, step->address) ? 0 : SITE_EXIT;
	// Go starts a function again after it has grown the stack, and a loop can begin at the
	// entry.
	if (step->target >= entry_address(planner) && step->target <= entry->address)
		return SITE_RESTART;
	return is_inside(planner, step->target) ? 0 : SITE_EXIT;
}

static bool add_edges(Planner *planner, GError **err)
{
	const Step *entry = settle(planner, step_at(planner, entry_address(planner)));
	struct operand frame;

	if (!entry)
		return fail(err, ERROR_FAILED, "its first instruction cannot have a probe");
	if (surely_has_frame(planner, entry->address))
		return fail(err, ERROR_FAILED, "it is a piece of another function");
	entry = cheapest_entry(planner, entry, &frame);
	site_of(planner, add_site(planner, entry, frame))->flags |= SITE_ENTRY;
	array_each(const Step, step, planner->steps) {
		int flags = step->is_reached ? edge_flags(planner, step, entry) : 0;
		if (!flags)
			continue;
		if (step->is_delicate)
			return fail(err, ERROR_FAILED,
				    "its exit at 0x%" PRIx64 " cannot have a probe", step->address);
		uint32_t site = add_site(planner, step, bare_frame);
		if (site >= MAX_EDGES)
			return fail(err, ERROR_FAILED, "it has more than %d exits", MAX_EDGES - 1);
		site_of(planner, site)->flags |= flags;
		if (flags == SITE_EXIT && step->kind == STEP_JUMP)
			add_call(planner, step, (PlannedCall){ 0, site, NO_SITE, true });
	}
	return true;
}

static bool add_timed_call(Planner *planner, const Step *step)
{
	const Step *next = next_step(planner, step), *after = settle(planner, next);
	bool can_return = next && next->kind != STEP_TRAP;
	struct operand frame, frame_after;

	if (step->is_delicate || planner->plan->calls->len >= MAX_CALL_SITES ||
	    !frame_at(planner, step->address, &frame) ||
	    (can_return && (!after || !frame_at(planner, after->address, &frame_after))))
		return false;
	uint32_t site = add_site(planner, step, frame);
	add_call(planner, step,
		 (PlannedCall){ 0, site,
				can_return ? add_site(planner, after, frame_after) : NO_SITE });
	return true;
}

Plan *plan_make(Object *object, uint64_t offset, GError **err)
{
	g_autoptr(Functions) functions = functions_new(object);
	g_autoptr(GArray) parts = array_new(Function);
	g_autoptr(GArray) steps = array_new(Step);
	g_autoptr(GHashTable) sites = idmap_new(NULL);
	g_autoptr(Plan) plan = plan_new();
	Planner planner = { object, functions, parts, steps, sites, plan };
	Function function;
	uint64_t address;

	if (!image_address(object_image(object), offset, &address) ||
	    !functions_at(functions, address, &function))
		return fail_null(err, ERROR_FAILED,
				 "no symbol or unwind table tells where it begins and ends");
	if (function_is_cold(&function))
		return fail_null(err, ERROR_FAILED, "it is a piece of another function");
	plan->summary.moves_stacks = function.table && function.table->moves_stacks;
	if (!read_parts(&planner, &function, err) || !check_boundaries(&planner, err) ||
	    !add_edges(&planner, err))
		return NULL;
	array_each(const Step, step, steps)
		if (step->is_reached && step->kind == STEP_CALL && !add_timed_call(&planner, step))
			plan->summary.skipped_calls++;
	return g_steal_pointer(&plan);
}
