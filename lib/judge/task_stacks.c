#include "judge/task_stacks.h"

#include "base/text.h"

struct TaskStacks {
	const Dict *dict;
	Owners *owners;
	GHashTable *known; // ID(stack) to TaskStack
};

TaskStacks *task_stacks_new(const Dict *dict)
{
	return g_memdup2(&(TaskStacks){ dict, owners_new(dict), idmap_new(g_free) },
			 sizeof(TaskStacks));
}

void task_stacks_free(TaskStacks *stacks)
{
	owners_free(stacks->owners);
	g_hash_table_unref(stacks->known);
	g_free(stacks);
}

static uint32_t package_of(const Dict *dict, const Frame *frame)
{
	g_autofree char *folder = g_path_get_dirname(dict_string(dict, frame->file));

	return g_str_hash(folder);
}

static TaskStack describe(const TaskStacks *stacks, uint32_t stack)
{
	const Dict *dict = stacks->dict;
	uint32_t parking = package_of(dict, dict_frame(dict, dict_stack(dict, stack)->frame));
	TaskStack found = {};
	bool was_accepting = false;

	for (; stack; stack = dict_stack(dict, stack)->parent) {
		uint32_t index = dict_stack(dict, stack)->frame;
		const Frame *frame = dict_frame(dict, index);
		const char *function = dict_string(dict, frame->function);
		if (g_str_equal(function, MARKER_TASK))
			break;
		bool is_accepting = text_matches_glob("*.accept* *.Accept*", function);
		found.acceptor = was_accepting && !is_accepting ? index : found.acceptor;
		was_accepting = is_accepting;
		found.site = hash_mix(found.site + g_str_hash(function) + frame->line);
		found.code = MAX(found.code, owners_kind(stacks->owners, index));
		found.outer_package = package_of(dict, frame);
		if (!found.inner_package && found.outer_package != parking)
			found.inner_package = found.outer_package;
	}
	found.starter = dict_stack(dict, dict_stack(dict, stack)->parent)->frame;
	return found;
}

const TaskStack *task_stacks_get(TaskStacks *stacks, uint32_t stack)
{
	TaskStack *known = g_hash_table_lookup(stacks->known, ID(stack));

	if (!known) {
		*(known = g_new(TaskStack, 1)) = describe(stacks, stack);
		g_hash_table_insert(stacks->known, ID(stack), known);
	}
	return known;
}
