#include "analysis/owner.h"

#include "base/text.h"
#include "classify/code_kind.h"
#include "model/origin.h"

// A program with no more contexts of its own than this only starts what it depends on.
#define LAUNCHER_NODES 1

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

static CodeKind kind(Owners *owners, uint32_t frame)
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
				    4 * (int)kind(owners, index) + (flags & FRAME_MANAGED ? 2 : 0) +
					    !(flags & FRAME_UNNAMED);
		if (merit > most) {
			most = merit;
			best = stack;
		}
	}
	return best;
}

typedef struct {
	uint32_t named_nodes[CODE_KINDS];
	bool is_managed; // so its interpreter is not its user's code
} Census;

static bool can_be_own(const Census *census, const Frame *frame)
{
	return !census->is_managed || frame->flags & FRAME_MANAGED;
}

// Where the program shows no names of its own, what it uses is the best lead.
static CodeKind least_own_kind(const Census *census)
{
	const uint32_t *nodes = census->named_nodes;

	return nodes[PROGRAM] > LAUNCHER_NODES	   ? PROGRAM :
	       nodes[PROGRAM] || nodes[DEPENDENCY] ? DEPENDENCY :
						     SYSTEM_LIBRARY;
}

bool *find_own_code(const Tree *tree)
{
	const Dict *dict = tree->profile->dict;
	g_autofree Census *censuses = g_new0(Census, dict->strings->len); // by process name
	g_autoptr(Owners) owners = owners_new(dict);
	bool *own = g_new0(bool, tree->nodes->len);

	for (guint i = 1; i < tree->nodes->len; i++)
		if (kind(owners, tree_node(tree, i)->frame) >= DEPENDENCY &&
		    tree_frame(tree, i)->flags & FRAME_MANAGED)
			censuses[tree_node(tree, i)->process].is_managed = true;
	for (guint i = 1; i < tree->nodes->len; i++) {
		Census *census = &censuses[tree_node(tree, i)->process];
		if (can_be_own(census, tree_frame(tree, i)) &&
		    !(tree_frame(tree, i)->flags & FRAME_UNNAMED))
			census->named_nodes[kind(owners, tree_node(tree, i)->frame)]++;
	}
	for (guint i = 1; i < tree->nodes->len; i++) {
		const Census *census = &censuses[tree_node(tree, i)->process];
		own[i] = can_be_own(census, tree_frame(tree, i)) &&
			 kind(owners, tree_node(tree, i)->frame) >= least_own_kind(census);
	}
	return own;
}

Layer layer_of(const Frame *frame)
{
	if (frame->flags & FRAME_MARKER)
		return LAYER_MARKER;
	return frame->flags & FRAME_KERNEL  ? LAYER_KERNEL :
	       frame->flags & FRAME_MANAGED ? LAYER_SCRIPT :
					      LAYER_USER;
}

// A file that names no processes holds the kernel's threads beside others, often under their names.
static bool begins_kernel_thread(const Tree *tree, uint32_t index)
{
	const Dict *dict = tree->profile->dict;
	const Node *node = tree_node(tree, index);
	bool is_mixed = g_str_equal(dict_string(dict, node->process), UNKNOWN_PROCESS);

	if (is_mixed && node->depth == 2)
		return true;
	return node->depth == (is_mixed ? 3 : 2) &&
	       text_matches_glob("ret_from_fork* secondary_startup* common_startup*",
				 dict_string(dict, tree_frame(tree, index)->function));
}

void add_stand_ins(const Tree *tree, bool *own)
{
	g_autofree uint8_t *highest = g_malloc0(tree->profile->dict->strings->len); // by process
	g_autofree bool *is_kernels = g_new0(bool, tree->nodes->len);

	for (guint i = 1; i < tree->nodes->len; i++) {
		const Node *node = tree_node(tree, i);
		Layer layer = own[i] ? LAYER_OWN : layer_of(tree_frame(tree, i));
		if (node->depth > 1 && node->cost)
			highest[node->process] = MAX(highest[node->process], layer);
	}
	for (guint i = 1; i < tree->nodes->len; i++) {
		const Node *node = tree_node(tree, i);
		Layer layer = node->depth > 1 ? layer_of(tree_frame(tree, i)) : LAYER_MARKER;
		is_kernels[i] = layer == LAYER_KERNEL &&
				(is_kernels[node->parent] || begins_kernel_thread(tree, i));
		own[i] |= is_kernels[i] || (layer && layer == highest[node->process]);
	}
}
