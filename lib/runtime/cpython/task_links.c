#include "runtime/cpython/task_links.h"

#include "base/intern.h"
#include "proc/remote.h"

// From a stream through a protocol to a transport, and twice more with TLS.
#define MAX_CONNECTION_STEPS 4
#define MAX_SEARCHED 16
// A handler is given its connection first, or is a method of something that has it.
#define CLIENT_VARIABLES 2

enum { SOCKET_DESCRIPTOR = 16, METHOD_SELF = 24 };
// In uvloop's transport, and in libuv's stream, whose layout is part of its ABI.
enum { UV_HANDLE = 24, UV_OWNER = 0, UV_DESCRIPTOR = 184 };

// These two give 1 plus the descriptor, or 0.
static uint32_t own_socket(uint64_t object, PythonKind kind)
{
	uint64_t handle = kind == PYTHON_UV_STREAM ? remote_word(object + UV_HANDLE) : 0;
	int32_t descriptor = -1;

	if (kind == PYTHON_SOCKET)
		remote_read(&descriptor, sizeof(descriptor), object + SOCKET_DESCRIPTOR);
	else if (handle && remote_word(handle + UV_OWNER) == object)
		remote_read(&descriptor, sizeof(descriptor), handle + UV_DESCRIPTOR);
	return descriptor < 0 ? 0 : (uint32_t)descriptor + 1;
}

// It goes only through transports and protocols, since anything else can lead to other connections.
static uint32_t find_socket(PythonObjects *objects, GArray *first)
{
	g_autoptr(GArray) queue = g_array_copy(first);
	g_autoptr(GHashTable) seen = idmap_new(NULL);

	for (guint i = 0; i < queue->len; i++) {
		uint64_t object = g_array_index(queue, uint64_t, i);
		PythonKind kind = python_kind(objects, object);
		uint32_t socket = own_socket(object, kind);
		if (socket)
			return socket;
		if (kind != PYTHON_CONNECTION || g_hash_table_size(seen) > MAX_CONNECTION_STEPS ||
		    !g_hash_table_add(seen, ID(object)))
			continue;
		g_autoptr(GArray) further = python_referents(objects, object);
		g_array_append_vals(queue, further->data, further->len);
	}
	return 0;
}

static bool has(const GArray *objects, uint64_t wanted)
{
	array_each(const uint64_t, object, objects)
		if (*object == wanted)
			return true;
	return false;
}

// Takes the first that is still parked itself, if it can tell.
static void find_task(PythonObjects *objects, uint64_t object, int steps, struct parked_task *task)
{
	enum { FUTURE_CALLBACK = 24, FUTURE_CALLBACKS = 40 };
	PythonKind kind = python_kind(objects, object);

	if (kind == PYTHON_TASK && object != task->id) {
		task->flags |= TASK_AWAITS_TASKS;
		if (remote_word(object + FUTURE_CALLBACK) || remote_word(object + FUTURE_CALLBACKS))
			task->awaited = object;
	}
	if (!steps || (kind != PYTHON_GATHERING && kind != PYTHON_LIST && kind != PYTHON_SET))
		return;
	g_autoptr(GArray) further = python_referents(objects, object);
	for (guint i = 0; i < MIN(further->len, 3 * MAX_SEARCHED) && !task->awaited; i++)
		find_task(objects, g_array_index(further, uint64_t, i), steps - 1, task);
}

void task_find_awaited(PythonObjects *objects, FrameSlots slots, bool in_asyncio, uint64_t future,
		       struct parked_task *task)
{
	uint64_t self = slots.variables ? slots.words[0] : 0;

	find_task(objects, future, 2, task);
	if (python_kind(objects, self) == PYTHON_LOCK)
		task->lock = self;
	if (task->lock || task->flags & TASK_AWAITS_TASKS)
		return;
	for (size_t i = 0; in_asyncio && i < MIN(slots.variables, MAX_SEARCHED); i++) {
		if (!task->awaited)
			find_task(objects, slots.words[i], 2, task);
		task->socket = task->socket ?:
					      own_socket(slots.words[i],
							 python_kind(objects, slots.words[i]));
	}
	if (task->socket || task->flags & TASK_AWAITS_TASKS)
		return;
	g_autoptr(GArray) attributes = python_referents(objects, self);
	if (has(attributes, future))
		task->socket = find_socket(objects, attributes);
}

void task_find_client(PythonObjects *objects, FrameSlots slots, struct parked_task *task)
{
	for (size_t i = 0; i < MIN(slots.variables, CLIENT_VARIABLES) && !task->client; i++) {
		g_autoptr(GArray) attributes = python_referents(objects, slots.words[i]);
		task->client = find_socket(objects,
					   g_array_prepend_vals(attributes, &slots.words[i], 1));
	}
}

// A `with` block keeps its object's method for leaving it, and from 3.14 on the two apart.
void task_find_held(PythonObjects *objects, FrameSlots slots, struct parked_task *task)
{
	for (size_t i = slots.variables; i + 1 < slots.count; i++) {
		uint64_t object = slots.words[i];
		if (python_kind(objects, object) == PYTHON_METHOD)
			object = remote_word(object + METHOD_SELF);
		if (python_kind(objects, object) == PYTHON_LOCK)
			task->held[task->held[0] ? 1 : 0] = object;
	}
}
