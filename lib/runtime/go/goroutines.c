// Reads parked goroutines. Go keeps frame pointers, so their stacks need no tables.
#include "base/intern.h"
#include "proc/remote.h"
#include "runtime/go/held_locks.h"
#include "runtime/go/layout.h"

#define MAX_GOROUTINES (4u << 20)
#define MAX_STACK_BYTES 65536
// The runtime's own that hold what a goroutine is parked on.
#define PARKING_FRAMES 4
#define MAX_DESCRIPTOR (1 << 24)

enum { STATUS_WAITING = 4, STATUS_DEAD = 6, STATUS_SCANNED = 0x1000, REASON_SOCKET = 2 };

typedef struct {
	GoLayout layout;
	GHashTable *known_code;
	uint64_t handle;
	uint8_t copy[MAX_G_BYTES]; // of that goroutine
} GoState;

// Of the goroutine at hand.
typedef struct {
	uint64_t sp, top;
	Bytes bytes;
	uint64_t parking_end; // of its innermost frames
} GoStack;

void *go_open(const struct interpreter *interpreter)
{
	return g_memdup2(&(GoState){ .known_code = idmap_new(NULL) }, sizeof(GoState));
}

void go_close(void *state)
{
	g_hash_table_unref(((GoState *)state)->known_code);
	g_free(state);
}

// The runtime stores the slice's new length before its new address.
bool go_list_tasks(Subject *subject, GArray *handles)
{
	GoLayout *layout = &((GoState *)subject->state)->layout;
	uint64_t slice[2];

	if ((!layout->all && !go_layout_find(&subject->interpreter, layout)) ||
	    !remote_read(slice, sizeof(slice), layout->all))
		return false;
	g_array_set_size(handles, MIN(slice[1], MAX_GOROUTINES));
	return remote_read(handles->data, handles->len * sizeof(uint64_t), slice[0]);
}

static uint64_t number(const GoState *state, uint32_t offset, size_t width)
{
	return bytes_number((Bytes){ state->copy, sizeof(state->copy) }, offset, width);
}

// One that calls itself waiting while it still has a thread is working for the collector.
TaskGlance go_glance_at_task(Subject *subject, uint64_t handle)
{
	GoState *state = subject->state;
	const GoLayout *layout = &state->layout;

	state->handle = handle;
	if (!remote_read(state->copy, layout->bytes, handle))
		return (TaskGlance){};
	uint32_t status = number(state, layout->status, 4) & ~STATUS_SCANNED;
	TaskGlance glance = { status == STATUS_DEAD ? 0 : number(state, layout->id, 8) };
	uint64_t place = hash_mix(number(state, layout->sp, 8)) + number(state, layout->pc, 8);
	if (glance.id && status == STATUS_WAITING && !number(state, layout->machine, 8))
		glance.mark = hash_mix(hash_mix(place) + number(state, layout->waiter, 8)) +
			      number(state, layout->runs, 1);
	return glance;
}

static void add_frame(GArray *frames, uint64_t return_address)
{
	g_array_append_vals(frames, &(struct heap_frame){ .place = return_address - 1 }, 1);
}

static void add_held(struct parked_task *task, uint64_t mutex)
{
	if (mutex && task->held[0] != mutex)
		task->held[task->held[0] ? 1 : 0] = mutex;
}

// The outermost frame returns to runtime.goexit, which never called it, and has no frame pointer
// above it. Returns whether it got there.
static bool walk(Subject *subject, GoStack *stack, struct parked_task *task, GArray *frames)
{
	const GoState *state = subject->state;
	uint64_t fp = number(state, state->layout.fp, 8), below = stack->sp - 16;

	add_frame(frames, number(state, state->layout.pc, 8));
	while (fp > below && fp + 16 <= stack->sp + stack->bytes.size &&
	       frames->len < MAX_TASK_FRAMES - 2) {
		uint64_t above = bytes_u64(stack->bytes, fp - stack->sp),
			 return_address = bytes_u64(stack->bytes, fp - stack->sp + 8);
		stack->parking_end = frames->len <= PARKING_FRAMES ? fp : stack->parking_end;
		if (!above)
			return true;
		add_frame(frames, return_address);
		add_held(task, go_next_unlocked(&subject->interpreter, state->known_code,
						return_address));
		below = fp;
		fp = above;
	}
	return false;
}

// A closure is the address of its code, and then what it has captured.
static void find_deferred_unlocks(Subject *subject, const GoStack *stack, struct parked_task *task)
{
	const GoState *state = subject->state;

	for (size_t at = 0; at + 16 <= stack->bytes.size; at += 8)
		if (go_closure_unlocks(&subject->interpreter, state->known_code,
				       bytes_u64(stack->bytes, at)))
			add_held(task, bytes_u64(stack->bytes, at + 8));
}

// The poller's record starts with a link and the descriptor, and soon after has the goroutines that
// wait to read and to write. A semaphore's waiter starts with its goroutine.
static bool take_parking(const GoState *state, uint64_t address, struct parked_task *task)
{
	uint64_t words[6];

	if (!remote_read(words, sizeof(words), address))
		return false;
	if (number(state, state->layout.reason, 1) != REASON_SOCKET)
		return words[0] == state->handle &&
		       (task->lock = bytes_u64((Bytes){ (uint8_t *)words, sizeof(words) },
					       state->layout.waited_word));
	if (words[1] < MAX_DESCRIPTOR &&
	    (words[3] == state->handle || words[4] == state->handle || words[5] == state->handle))
		task->socket = words[1] + 1;
	return task->socket;
}

static void find_parking(const Subject *subject, const GoStack *stack, struct parked_task *task)
{
	enum { MAX_WORDS = 64, CODE_REACH = 1 << 28 };
	const GoState *state = subject->state;
	uint64_t waiter = number(state, state->layout.waiter, 8);

	if (waiter)
		return (void)take_parking(state, waiter, task);
	for (uint64_t at = stack->sp; at < MIN(stack->parking_end, stack->sp + 8ULL * MAX_WORDS);
	     at += 8) {
		uint64_t word = bytes_u64(stack->bytes, at - stack->sp);
		bool may_be_record = word % 8 == 0 && word > UINT32_MAX &&
				     (word < stack->sp || word > stack->top) &&
				     word - subject->interpreter.root > CODE_REACH;
		if (may_be_record && take_parking(state, word, task))
			return;
	}
}

// A goroutine starts with its stack's bounds. On arm64 a frame pointer is saved just below sp.
bool go_read_task(Subject *subject, struct parked_task *task, GArray *frames)
{
	const GoState *state = subject->state;
	const GoLayout *layout = &state->layout;
	GoStack stack = { number(state, layout->sp, 8) - (MACHINE_IS_ARM64 ? 8 : 0),
			  number(state, 8, 8) };
	size_t size = MIN(stack.top - stack.sp, MAX_STACK_BYTES);
	g_autofree uint8_t *copy = remote_copy(stack.sp, size, size);

	if (!copy || stack.sp < number(state, 0, 8) || stack.sp >= stack.top)
		return false;
	stack.bytes = (Bytes){ copy, size };
	task->flags |= walk(subject, &stack, task, frames) ? 0 : TASK_CUT;
	g_array_append_vals(frames, &(struct heap_frame){}, 1);
	// The runtime's assembly starts the first goroutine.
	if (number(state, layout->id, 8) > 1 && number(state, layout->started_at, 8))
		add_frame(frames, number(state, layout->started_at, 8));
	find_parking(subject, &stack, task);
	find_deferred_unlocks(subject, &stack, task);
	// The collector notes this at its first cycle during a wait, by our own clock.
	task->since_ns = MAX((int64_t)number(state, layout->since, 8), 0);
	return true;
}
