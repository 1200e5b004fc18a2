// Reads asyncio's parked tasks. A task's stack is its chain of coroutines, each of which has the
// next on top of its own frame's values. uvloop runs the same tasks.
#include "base/intern.h"
#include "proc/remote.h"
#include "runtime/cpython/cpython.h"
#include "runtime/cpython/task_links.h"
#include "runtime/cpython/task_list.h"
#include "runtimes/cpython.h"

#define FIRST_MINOR 11
#define TASK_WORDS 24
#define MAX_SLOTS 512
#define MAX_KNOWN_CODES 8192
// Of most coroutines, one read gets all. It may reach past the object, but not past its page.
#define USUAL_BYTES 384

enum { TYPE = 8, WRAPPED = 16, FRAME_TOP = 64, FUTURE_CALLBACK = 3, FUTURE_CALLBACKS = 5 };

typedef struct {
	uint64_t code, place;
	size_t first_slot, slot_count;
} Coroutine;

typedef struct {
	PythonObjects *objects;
	TaskList list;
	GHashTable *in_asyncio; // ID(a code object's fingerprint) to 1 plus whether it is
	uint32_t coroutine_at;	// the word of a task that has it, after the awaited future

	// Of the task that was glanced at last.
	uint64_t future;
	GArray *chain; // Coroutine, the outermost first
	GArray *slots; // uint64_t
} AsyncioState;

void *cpython_open(const struct interpreter *interpreter)
{
	const struct python_layout *layout = PYTHON_LAYOUT(interpreter);
	AsyncioState state = { python_objects_new(layout->minor, layout->text_start),
			       .in_asyncio = idmap_new(NULL), .chain = array_new(Coroutine),
			       .slots = array_new(uint64_t) };

	return g_memdup2(&state, sizeof(state));
}

void cpython_close(void *item)
{
	AsyncioState *state = item;

	python_objects_free(state->objects);
	g_hash_table_unref(state->in_asyncio);
	g_array_unref(state->chain);
	g_array_unref(state->slots);
	g_free(state);
}

bool cpython_list_tasks(Subject *subject, GArray *handles)
{
	AsyncioState *state = subject->state;

	return PYTHON_LAYOUT(&subject->interpreter)->minor >= FIRST_MINOR &&
	       task_list_read(&state->list, state->objects, &subject->interpreter, handles);
}

// The rest of a frame's place in a coroutine, and of its own layout, is in python_layout.
static uint32_t frame_offset(const struct python_layout *layout)
{
	return layout->minor == 11 ? 80 : 72;
}

static uint32_t slots_offset(const struct python_layout *layout)
{
	return frame_offset(layout) + (layout->minor < 14 ? 72 : 80);
}

// Before 3.14 a frame has the number of its values, and since then a pointer past them, and tags in
// their low bits.
static void add_coroutine(AsyncioState *state, const struct python_layout *layout, uint64_t address,
			  Bytes copy)
{
	Bytes frame = bytes_from(copy, frame_offset(layout));
	uint64_t first = address + slots_offset(layout);
	uint64_t count = layout->minor < 14 ? bytes_u32(frame, FRAME_TOP) :
					      (bytes_u64(frame, FRAME_TOP) - first) / 8;
	Coroutine coroutine = { bytes_u64(frame, layout->frame_code) & ~3ULL,
				bytes_u64(frame, layout->frame_place), state->slots->len,
				count <= MAX_SLOTS ? count : 0 };
	Bytes known = bytes_from(copy, slots_offset(layout));
	size_t size = 8 * coroutine.slot_count;

	g_array_append_val(state->chain, coroutine);
	if (!size)
		return;
	g_array_set_size(state->slots, coroutine.first_slot + coroutine.slot_count);
	uint64_t *slots = &g_array_index(state->slots, uint64_t, coroutine.first_slot);
	if (known.data && size <= known.size)
		memcpy(slots, known.data, size);
	else
		remote_read(slots, size, first);
	for (size_t i = 0; i < coroutine.slot_count; i++)
		slots[i] = slots[i] & 2 ? 0 : slots[i] & ~1ULL;
}

// From 3.15 on, a value that is no object lies above it.
static uint64_t last_awaited(const AsyncioState *state, const struct python_layout *layout)
{
	const Coroutine *last = &g_array_index(state->chain, Coroutine, state->chain->len - 1);
	size_t depth = layout->minor < 15 ? 1 : 2;

	return last->slot_count < depth ?
		       0 :
		       g_array_index(state->slots, uint64_t, state->slots->len - depth);
}

static void read_chain(AsyncioState *state, const struct python_layout *layout, uint64_t at)
{
	uint8_t bytes[USUAL_BYTES];

	g_array_set_size(state->chain, 0);
	g_array_set_size(state->slots, 0);
	for (int steps = 0; at && steps < MAX_TASK_FRAMES - 1; steps++) {
		Bytes copy = { bytes, MAX(MIN(sizeof(bytes), PAGE_BYTES - at % PAGE_BYTES),
					  slots_offset(layout)) };
		remote_read(memset(bytes, 0, sizeof(bytes)), copy.size, at);
		PythonKind kind = python_kind_of_type(state->objects, bytes_u64(copy, TYPE));
		if (kind == PYTHON_COROUTINE)
			add_coroutine(state, layout, at, copy);
		at = kind == PYTHON_COROUTINE ? last_awaited(state, layout) :
		     kind == PYTHON_WRAPPER   ? bytes_u64(copy, WRAPPED) :
						0;
	}
}

// A future's fields vary between a version's releases. The task's own follow: the future that it
// awaits, its coroutine, its name and its context.
static uint32_t find_coroutine_word(PythonObjects *objects, const uint64_t *task)
{
	for (uint32_t i = 3; i + 2 < TASK_WORDS; i++)
		if (python_kind(objects, task[i]) == PYTHON_COROUTINE &&
		    python_kind(objects, task[i + 2]) == PYTHON_CONTEXT)
			return i;
	return 0;
}

// Tasks are numbered in their names, which from 3.12 on are plain numbers until they are asked for.
static uint64_t id_of(const struct python_layout *layout, uint64_t name)
{
	enum { NUMBER_AT = 24, TEXT_LENGTH = 16, TEXT_BYTES = 16 };
	uint8_t bytes[64] = {};
	Bytes copy = { bytes, sizeof(bytes) };

	remote_read(bytes, MIN(layout->text_start + TEXT_BYTES, sizeof(bytes)), name);
	if (memcmp(bytes + MIN(layout->text_start, sizeof(bytes) - TEXT_BYTES), "Task-", 5) != 0)
		return layout->minor > 11 && bytes_u64(copy, TEXT_LENGTH) == 8 ?
			       bytes_u32(copy, NUMBER_AT) :
			       name;
	return g_ascii_strtoull((char *)bytes + layout->text_start + 5, NULL, 10);
}

// A future that is done has handed its callbacks to the loop.
static bool is_pending(uint64_t future)
{
	uint64_t words[FUTURE_CALLBACKS + 1];

	return future && remote_read(words, sizeof(words), future) &&
	       (words[FUTURE_CALLBACK] || words[FUTURE_CALLBACKS]);
}

// Nothing counts how often a task has run, so its mark is made of all that its frames hold.
TaskGlance cpython_glance_at_task(Subject *subject, uint64_t handle)
{
	const struct python_layout *layout = PYTHON_LAYOUT(&subject->interpreter);
	AsyncioState *state = subject->state;
	uint64_t task[TASK_WORDS] = {};

	remote_read(task, sizeof(task), handle);
	if (!task[0] || python_kind_of_type(state->objects, task[1]) != PYTHON_TASK)
		return (TaskGlance){};
	uint32_t at = state->coroutine_at = state->coroutine_at ?:
						    find_coroutine_word(state->objects, task);
	TaskGlance glance = { at && task[at] ? id_of(layout, task[at + 1]) + 1 : 0 };
	if (!glance.id || !is_pending(state->future = task[at - 1]))
		return glance;
	read_chain(state, layout, task[at]);
	array_each(const Coroutine, coroutine, state->chain)
		glance.mark = hash_mix(glance.mark + coroutine->place + state->future);
	array_each(const uint64_t, slot, state->slots)
		glance.mark = hash_mix(glance.mark + *slot);
	return glance;
}

static bool is_asyncios(AsyncioState *state, const struct python_layout *layout,
			struct heap_stack *room, uint64_t fingerprint)
{
	if (g_hash_table_size(state->in_asyncio) >= MAX_KNOWN_CODES)
		g_hash_table_remove_all(state->in_asyncio);
	if (!idmap_get(state->in_asyncio, fingerprint)) {
		g_autofree char *file = cpython_read_text(layout,
							  SCRATCH_WORD(room, layout->code_file));
		idmap_add(state->in_asyncio, fingerprint, 1 + (file && strstr(file, "/asyncio/")));
	}
	return idmap_get(state->in_asyncio, fingerprint) > 1;
}

bool cpython_read_task(Subject *subject, struct parked_task *task, GArray *frames)
{
	const struct python_layout *layout = PYTHON_LAYOUT(&subject->interpreter);
	uint32_t variables_at = layout->minor == 11 ? 76 : 72;
	AsyncioState *state = subject->state;
	static struct heap_stack room;

	for (guint i = state->chain->len; i-- > 0;) {
		const Coroutine *coroutine = &g_array_index(state->chain, Coroutine, i);
		if (!coroutine->slot_count ||
		    !remote_read(room.scratch, PYTHON_OBJECT_BYTES, coroutine->code))
			return false;
		struct heap_frame frame = { coroutine->code, coroutine->place,
					    python_fingerprint(layout, &room) };
		FrameSlots slots = { &g_array_index(state->slots, uint64_t, coroutine->first_slot),
				     MIN(SCRATCH_U32(&room, variables_at), coroutine->slot_count),
				     coroutine->slot_count };
		if (!frames->len)
			task_find_awaited(state->objects, slots,
					  is_asyncios(state, layout, &room, frame.fingerprint),
					  state->future, task);
		if (!i)
			task_find_client(state->objects, slots, task);
		task_find_held(state->objects, slots, task);
		g_array_append_val(frames, frame);
	}
	g_array_append_vals(frames, &(struct heap_frame){}, 1);
	return true;
}
