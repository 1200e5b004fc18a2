#include "runtime/cpython/task_list.h"

#include "base/intern.h"
#include "proc/remote.h"
#include "runtimes/cpython.h"

#define MAX_TASKS 1000000
#define MAX_THREADS 1024
// How far to search an interpreter's state, a thread's, and a task.
#define INTERPRETER_BYTES 12288
#define STATE_BYTES 1280
#define TASK_BYTES 256

enum { WEAK_OBJECT = 16, STATE_NEXT = 8 };

// The list ends with the main one.
static uint64_t main_interpreter(const struct interpreter *interpreter)
{
	uint64_t at = remote_word(interpreter->root);

	for (uint64_t next, left = MAX_THREADS;
	     left-- && (next = remote_word(at + PYTHON_LAYOUT(interpreter)->interpreter_next));)
		at = next;
	return at;
}

// Its place moves even between a version's releases.
static uint64_t find_modules(PythonObjects *objects, uint64_t interpreter)
{
	g_autofree uint64_t *words = remote_copy(interpreter, INTERPRETER_BYTES, SIZE_MAX);

	for (size_t i = 0; words && i < INTERPRETER_BYTES / 8; i++)
		if (python_kind(objects, words[i]) == PYTHON_DICT &&
		    python_dict_get(objects, words[i], "builtins") &&
		    python_dict_get(objects, words[i], "__main__"))
			return words[i];
	return 0;
}

static bool find_asyncio(TaskList *list, PythonObjects *objects, uint64_t interpreter)
{
	list->modules = list->modules ?: find_modules(objects, interpreter);
	uint64_t count = list->modules ? python_dict_size(list->modules) : 0;

	if (count != list->module_count)
		list->names = python_module_dict(
			python_dict_get(objects, list->modules, "asyncio.tasks"));
	list->module_count = count;
	return list->names;
}

// A WeakSet's first attribute holds its references.
static uint64_t find_set(PythonObjects *objects, uint64_t names)
{
	g_autoptr(GArray) attributes =
		python_referents(objects, python_dict_get(objects, names, "_scheduled_tasks") ?:
						  python_dict_get(objects, names, "_all_tasks"));

	array_each(const uint64_t, attribute, attributes)
		if (python_kind(objects, *attribute) == PYTHON_SET)
			return *attribute;
	return 0;
}

static int by_address(const void *a, const void *b)
{
	return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

static bool read_set(TaskList *list, PythonObjects *objects, GArray *handles)
{
	list->set = list->set ?: find_set(objects, list->names);
	python_set_items(list->set, 4 * (size_t)MAX_TASKS, handles);
	g_array_set_size(handles, MIN(handles->len, MAX_TASKS));
	g_array_sort(handles, by_address);
	remote_use_fresh_pages();
	array_each(uint64_t, handle, handles)
		*handle = remote_word(*handle + WEAK_OBJECT);
	remote_use_pages(false);
	return list->set;
}

// A node is its next and its previous, in a ring. Only the module has these offsets, and that can
// be a file of its own.
static void find_ring(TaskList *list, PythonObjects *objects, uint64_t state)
{
	g_autofree uint64_t *words = remote_copy(state, STATE_BYTES, SIZE_MAX);

	for (uint32_t at = 0; words && at + 8 < STATE_BYTES && !list->list_at; at += 8) {
		uint64_t next = words[at / 8];
		if (!next || !words[at / 8 + 1] || remote_word(next + 8) != state + at)
			continue;
		for (uint32_t node = 16; node < TASK_BYTES && !list->list_at; node += 8) {
			list->node_at = node;
			list->list_at = python_kind(objects, next - node) == PYTHON_TASK ? at : 0;
		}
	}
}

// A task that ends meanwhile leaves the ring, and its node is zeroed. Returns whether that did not
// get in the way.
static bool read_ring(uint64_t head, uint32_t node_at, GArray *handles)
{
	uint64_t at = remote_word(head), node[2];

	for (uint64_t before = head; at != head; before = at, at = node[0]) {
		if (handles->len >= MAX_TASKS)
			return true;
		if (!remote_read(node, sizeof(node), at) || node[1] != before)
			return false;
		g_array_append_vals(handles, &(uint64_t){ at - node_at }, 1);
	}
	return true;
}

static void read_rings(TaskList *list, PythonObjects *objects, uint64_t state, GArray *handles)
{
	enum { MAX_TRIES = 3 };

	for (int left = MAX_THREADS; state && left--; state = remote_word(state + STATE_NEXT)) {
		guint before = handles->len;
		if (!list->list_at)
			find_ring(list, objects, state);
		bool is_read = !list->list_at;
		for (int tries = 0; !is_read && tries < MAX_TRIES; tries++) {
			remote_use_fresh_pages();
			is_read = read_ring(state + list->list_at, list->node_at,
					    g_array_set_size(handles, before));
			remote_use_pages(false);
		}
	}
}

bool task_list_read(TaskList *list, PythonObjects *objects, const struct interpreter *interpreter,
		    GArray *handles)
{
	const struct python_layout *layout = PYTHON_LAYOUT(interpreter);
	uint64_t first = main_interpreter(interpreter);

	if (!list->names && !find_asyncio(list, objects, first))
		return false;
	if (layout->minor < 14)
		return read_set(list, objects, handles);
	read_rings(list, objects, remote_word(first + layout->interpreter_threads), handles);
	return first;
}
