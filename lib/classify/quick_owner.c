#include "classify/quick_owner.h"

#include "classify/owner.h"

typedef struct {
	OwnPlace place;
	uint32_t script;
	bool has_place, has_script;
} KnownStack;

struct QuickOwners {
	const Dict *dict;
	GArray *stacks;	 // KnownStack
	GArray *modules; // uint8_t CodeKind
	GArray *scripts; // the same for each frame
};

QuickOwners *quick_owners_new(const Dict *dict)
{
	QuickOwners owners = { dict, array_new(KnownStack), array_new(uint8_t),
			       array_new(uint8_t) };
	return g_memdup2(&owners, sizeof(owners));
}

void quick_owners_free(QuickOwners *owners)
{
	g_array_unref(owners->stacks);
	g_array_unref(owners->modules);
	g_array_unref(owners->scripts);
	g_free(owners);
}

// An offset changes with each build, so it counts for least.
static uint32_t merit_of(QuickOwners *owners, const Frame *frame)
{
	const Dict *dict = owners->dict;

	if (frame->flags & (FRAME_KERNEL | FRAME_MARKER | FRAME_UNNAMED))
		return 0;
	if (frame->flags & FRAME_MANAGED)
		return CODE_KINDS;
	uint8_t *kind = array_slot(owners->modules, uint8_t, frame->module);
	if (!*kind)
		*kind = code_kind_of_module(
			dict_string(dict, dict_module(dict, frame->module)->path));
	return *kind;
}

static OwnPlace find_place(QuickOwners *owners, uint32_t stack)
{
	const Dict *dict = owners->dict;
	const Frame *best = NULL, *caller = NULL;
	uint32_t most = 0;

	for (uint32_t at = stack; at; at = dict_stack(dict, at)->parent) {
		const Frame *frame = dict_frame(dict, dict_stack(dict, at)->frame);
		uint32_t merit = merit_of(owners, frame);
		if (merit > most)
			best = frame, caller = NULL;
		else if (best && !caller && merit == most && frame->function != best->function)
			caller = frame;
		most = MAX(most, merit);
	}
	if (!best)
		return (OwnPlace){};
	return (OwnPlace){ best->function, caller ? caller->function : 0,
			   most == CODE_PROGRAM ? dict_module(dict, best->module)->build_id : 0 };
}

OwnPlace quick_owners_place(QuickOwners *owners, uint32_t stack)
{
	KnownStack *known = array_slot(owners->stacks, KnownStack, stack);

	if (!known->has_place)
		known->place = find_place(owners, stack);
	known->has_place = true;
	return known->place;
}

static bool is_own_script(QuickOwners *owners, uint32_t index)
{
	const Frame *frame = dict_frame(owners->dict, index);

	if (!(frame->flags & FRAME_MANAGED))
		return false;
	uint8_t *kind = array_slot(owners->scripts, uint8_t, index);
	*kind = *kind ?: code_kind_of_script(owners->dict, frame);
	return *kind == CODE_PROGRAM;
}

uint32_t quick_owners_script(QuickOwners *owners, uint32_t stack)
{
	const Dict *dict = owners->dict;
	KnownStack *known = array_slot(owners->stacks, KnownStack, stack);

	if (known->has_script)
		return known->script;
	while (stack && !is_own_script(owners, dict_stack(dict, stack)->frame))
		stack = dict_stack(dict, stack)->parent;
	known->has_script = true;
	return known->script = dict_frame(dict, dict_stack(dict, stack)->frame)->function;
}
