#include "classify/owner.h"

struct Owners {
	const Dict *dict;
	uint8_t *frames, *modules; // CodeKind
	bool *has_lines;	   // for each module
	Languages *languages;
};

Owners *owners_new(const Dict *dict)
{
	Owners owners = { dict, g_malloc0(dict->frames.count), g_malloc0(dict->modules.count),
			  g_new0(bool, dict->modules.count), languages_new(dict) };

	for (uint32_t i = 1; i < dict->frames.count; i++)
		owners.has_lines[dict_frame(dict, i)->module] |= dict_frame(dict, i)->line > 0;
	return g_memdup2(&owners, sizeof(owners));
}

void owners_free(Owners *owners)
{
	g_free(owners->frames);
	g_free(owners->modules);
	g_free(owners->has_lines);
	languages_free(owners->languages);
	g_free(owners);
}

static CodeKind code_kind_of_frame(Owners *owners, uint32_t index)
{
	const Dict *dict = owners->dict;
	const Frame *frame = dict_frame(dict, index);
	CodeKind by_name = code_kind_of_name(dict, owners->languages, frame);

	if (by_name != PROGRAM)
		return by_name;
	if (!frame->module)
		return frame->flags & FRAME_UNNAMED ? RUNTIME : PROGRAM;
	if (!owners->modules[frame->module])
		owners->modules[frame->module] = code_kind_of_module(
			dict_string(dict, dict_module(dict, frame->module)->path));
	// In a program that has lines, code without them came from a static library.
	if (owners->has_lines[frame->module] && !frame->file)
		return MIN(owners->modules[frame->module], SYSTEM_LIBRARY);
	return owners->modules[frame->module];
}

CodeKind owners_kind(Owners *owners, uint32_t frame)
{
	if (!owners->frames[frame])
		owners->frames[frame] = code_kind_of_frame(owners, frame);
	return owners->frames[frame];
}

uint32_t owners_find_own(Owners *owners, uint32_t stack)
{
	uint32_t best = stack;

	for (int most = -1; stack; stack = dict_stack(owners->dict, stack)->parent) {
		uint32_t index = dict_stack(owners->dict, stack)->frame;
		uint32_t flags = dict_frame(owners->dict, index)->flags;
		int merit = flags & (FRAME_KERNEL | FRAME_MARKER) ?
				    0 :
				    4 * (int)owners_kind(owners, index) +
					    (flags & FRAME_MANAGED ? 2 : 0) +
					    !(flags & FRAME_UNNAMED);
		if (merit > most) {
			most = merit;
			best = stack;
		}
	}
	return best;
}

Layer layer_of(const Frame *frame)
{
	if (frame->flags & FRAME_MARKER)
		return LAYER_MARKER;
	return frame->flags & FRAME_KERNEL  ? LAYER_KERNEL :
	       frame->flags & FRAME_MANAGED ? LAYER_SCRIPT :
					      LAYER_USER;
}
