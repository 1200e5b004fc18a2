#include "analysis/own_nodes.h"

#include "analysis/thresholds.h"
#include "classify/owner.h"
#include "classify/system_code.h"
#include "model/origin.h"

typedef struct {
	uint32_t named_nodes[CODE_KINDS];
	bool is_managed; // so its interpreter is not its user's code
} NodeCounts;

static bool can_be_own(const NodeCounts *counts, const Frame *frame)
{
	return !counts->is_managed || frame->flags & FRAME_MANAGED;
}

// Where the program shows no names of its own, what it uses is the best lead.
static CodeKind least_own_kind(const NodeCounts *counts)
{
	const uint32_t *nodes = counts->named_nodes;

	return nodes[CODE_PROGRAM] > MAX_LAUNCHER_NODES	     ? CODE_PROGRAM :
	       nodes[CODE_PROGRAM] || nodes[CODE_DEPENDENCY] ? CODE_DEPENDENCY :
							       CODE_SYSTEM_LIBRARY;
}

bool *find_own_code(const Tree *tree)
{
	const Dict *dict = tree->profile->dict;
	g_autofree NodeCounts *by_process = g_new0(NodeCounts,
						   dict->strings->len); // by process name
	g_autoptr(Owners) owners = owners_new(dict);
	bool *own = g_new0(bool, tree->nodes->len);

	for (guint i = 1; i < tree->nodes->len; i++)
		if (owners_kind(owners, tree_node(tree, i)->frame) >= CODE_DEPENDENCY &&
		    tree_frame(tree, i)->flags & FRAME_MANAGED)
			by_process[tree_node(tree, i)->process].is_managed = true;
	for (guint i = 1; i < tree->nodes->len; i++) {
		NodeCounts *counts = &by_process[tree_node(tree, i)->process];
		if (can_be_own(counts, tree_frame(tree, i)) &&
		    !(tree_frame(tree, i)->flags & FRAME_UNNAMED))
			counts->named_nodes[owners_kind(owners, tree_node(tree, i)->frame)]++;
	}
	for (guint i = 1; i < tree->nodes->len; i++) {
		const NodeCounts *counts = &by_process[tree_node(tree, i)->process];
		own[i] = can_be_own(counts, tree_frame(tree, i)) &&
			 owners_kind(owners, tree_node(tree, i)->frame) >= least_own_kind(counts);
	}
	return own;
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
	       function_starts_kernel_thread(dict_string(dict, tree_frame(tree, index)->function));
}

void add_nearest_to_own(const Tree *tree, bool *own)
{
	g_autofree uint8_t *highest = g_malloc0(tree->profile->dict->strings->len); // by process
	g_autofree bool *is_kernels = g_new0(bool, tree->nodes->len);

	for (guint i = 1; i < tree->nodes->len; i++) {
		const Node *node = tree_node(tree, i);
		CodeLevel level = own[i] ? LEVEL_OWN : code_level(tree_frame(tree, i));
		if (node->depth > 1 && node->cost)
			highest[node->process] = MAX(highest[node->process], level);
	}
	for (guint i = 1; i < tree->nodes->len; i++) {
		const Node *node = tree_node(tree, i);
		CodeLevel level = node->depth > 1 ? code_level(tree_frame(tree, i)) : LEVEL_MARKER;
		is_kernels[i] = level == LEVEL_KERNEL &&
				(is_kernels[node->parent] || begins_kernel_thread(tree, i));
		own[i] |= is_kernels[i] || (level && level == highest[node->process]);
	}
}
