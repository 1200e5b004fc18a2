#include "ingest/naming.h"

#include "ingest/kernel_frames.h"

#include <string.h>

// When it has grown by so much since its first batch, or by as much as that took, it starts anew.
#define MAX_KNOWN_BYTES (2u << 20)
#define BYTES_PER_PLACE 32

typedef struct {
	uint64_t edition, offset;
} FileOffset;

// Where a place was first named. It stands for the frames after parent, up to stack.
typedef struct {
	uint32_t parent, stack;
	bool is_merged; // so its name depends on its caller
} FirstUse;

struct Namer {
	Symbolizer *symbolizer;
	Dict *dict;
	Intern places;
	GArray *first_uses; // for each place
	KernelFrames *kernel_frames;
	size_t first_bytes;
};

// The work on one batch.
typedef struct {
	Namer *namer;
	const Batch *batch;
	Dict *dict;
	const Kallsyms *kallsyms;
	uint32_t *places;      // for each raw frame in a file
	uint32_t *user_stacks; // for each raw stack; 0 until named
	uint32_t *wholes;      // likewise
	GArray *path;
} Naming;

static void start_cache(Namer *namer)
{
	namer->dict = dict_new();
	namer->first_bytes = 0;
	intern_init(&namer->places, sizeof(FileOffset));
	namer->first_uses = array_new(FirstUse);
	namer->kernel_frames = kernel_frames_new(namer->dict);
}

static void clear_cache(Namer *namer)
{
	kernel_frames_free(namer->kernel_frames);
	g_array_unref(namer->first_uses);
	intern_clear(&namer->places);
	dict_unref(namer->dict);
}

Namer *namer_new(Symbolizer *symbolizer)
{
	Namer *namer = g_memdup2(&(Namer){ symbolizer }, sizeof(Namer));

	start_cache(namer);
	return namer;
}

void namer_free(Namer *namer)
{
	clear_cache(namer);
	g_free(namer);
}

static const Stack *raw_stack(const Naming *naming, uint32_t index)
{
	return intern_get(&naming->batch->stacks, index);
}

static const RawFrame *raw_frame(const Naming *naming, uint32_t index)
{
	return intern_get(&naming->batch->frames, index);
}

// What a batch needs of one binary.
typedef struct {
	uint64_t edition;
	GArray *offsets; // that have not been named in that edition
} UnnamedOffsets;

static void wanted_free(void *wanted)
{
	g_array_unref(((UnnamedOffsets *)wanted)->offsets);
	g_free(wanted);
}

static UnnamedOffsets *wanted_of(GHashTable *all, Symbolizer *symbolizer, Binary *binary)
{
	UnnamedOffsets *wanted = g_hash_table_lookup(all, binary);

	if (!wanted) {
		wanted = g_memdup2(&(UnnamedOffsets){ symbolizer_edition(symbolizer, binary),
						      array_new(uint64_t) },
				   sizeof(UnnamedOffsets));
		g_hash_table_insert(all, binary, wanted);
	}
	return wanted;
}

static void prepare(void *binary, void *wanted, void *symbolizer)
{
	symbolizer_prepare(symbolizer, binary, ((UnnamedOffsets *)wanted)->offsets);
}

static void find_places(Naming *naming)
{
	g_autoptr(GHashTable) all = g_hash_table_new_full(NULL, NULL, NULL, wanted_free);
	Namer *namer = naming->namer;

	for (uint32_t i = 1; i < naming->batch->frames.count; i++) {
		const RawFrame *frame = raw_frame(naming, i);
		if (frame->kind != RAW_FILE)
			continue;
		UnnamedOffsets *wanted = wanted_of(all, namer->symbolizer, frame->binary);
		naming->places[i] = intern_add_sized(
			&namer->places, &(FileOffset){ wanted->edition, frame->address },
			sizeof(FileOffset));
		if (!array_slot(namer->first_uses, FirstUse, naming->places[i])->stack)
			g_array_append_val(wanted->offsets, frame->address);
	}
	g_hash_table_foreach(all, prepare, namer->symbolizer);
}

static uint32_t add_file_frames(Naming *naming, uint32_t parent, uint32_t index,
				const RawFrame *caller)
{
	const RawFrame *raw = raw_frame(naming, index);
	Namer *namer = naming->namer;
	FirstUse *first = &g_array_index(namer->first_uses, FirstUse, naming->places[index]);
	uint32_t frames[MAX_INLINE_DEPTH];
	size_t count = 0;

	if (!first->stack)
		*first = (FirstUse){ parent,
				     symbolizer_add_frames(namer->symbolizer, raw->binary,
							   raw->address, naming->dict, parent),
				     symbolizer_is_merged(namer->symbolizer, raw->binary,
							  raw->address) };
	if (first->is_merged && caller->kind == RAW_FILE && caller->binary == raw->binary)
		return symbolizer_add_called_frames(namer->symbolizer, raw->binary, raw->address,
						    caller->address, naming->dict, parent);
	if (first->parent == parent)
		return first->stack;
	for (uint32_t at = first->stack; at != first->parent;
	     at = dict_stack(naming->dict, at)->parent)
		frames[count++] = dict_stack(naming->dict, at)->frame;
	while (count--)
		parent = stacks_add(&naming->dict->stacks, parent, frames[count]);
	return parent;
}

static uint32_t add_user_frame(Naming *naming, uint32_t parent, const Stack *stack)
{
	const RawFrame *raw = raw_frame(naming, stack->frame);
	Dict *dict = naming->dict;

	if (raw->kind == RAW_FILE)
		return add_file_frames(naming, parent, stack->frame,
				       raw_frame(naming, raw_stack(naming, stack->parent)->frame));
	if (raw->kind == RAW_MARKER)
		return dict_add_marker(dict, parent, (const char *)(uintptr_t)raw->address, 0);
	// What is inlined into the interpreter's loop works for the script, and did not call it.
	while (raw->kind == RAW_SCRIPT &&
	       dict_frame(dict, dict_stack(dict, parent)->frame)->flags & FRAME_INLINED)
		parent = dict_stack(dict, parent)->parent;
	if (raw->kind == RAW_NAMED || raw->kind == RAW_SCRIPT)
		return dict_add_call(
			dict, parent,
			&(Frame){ .function = dict_add_string(dict, raw->function),
				  .file = dict_add_string(dict, raw->file),
				  .line = raw->line,
				  .start_line = raw->kind == RAW_SCRIPT ? raw->address : 0,
				  .flags = FRAME_MANAGED,
				  .language = raw->language });
	// An address would tell other users where the process has its code.
	Frame frame = { .function = dict_add_string(dict, raw->kind == RAW_ANONYMOUS ?
								  ANONYMOUS_CODE :
								  UNKNOWN_FUNCTION),
			.flags = FRAME_UNNAMED };
	return dict_add_call(dict, parent, &frame);
}

static uint32_t name_user_stack(Naming *naming, uint32_t stack)
{
	size_t count = stacks_climb(&naming->batch->stacks, stack, naming->user_stacks,
				    naming->path);

	for (size_t i = count; i-- > 0;) {
		uint32_t at = g_array_index(naming->path, uint32_t, i);
		const Stack *raw = raw_stack(naming, at);
		naming->user_stacks[at] = add_user_frame(naming, naming->user_stacks[raw->parent],
							 raw);
	}
	return naming->user_stacks[stack];
}

// Leaf first. Returns how many.
static size_t find_kernel_frames(Naming *naming, const RawStack *whole, KernelFrame *frames)
{
	bool is_exact = !whole->from_hook;
	size_t count = 0;

	for (uint32_t at = whole->kernel; at;) {
		const KernelLink *link = intern_get(&naming->batch->links, at);
		for (size_t i = 0; i < link->count; i++, count++) {
			frames[count] = kernel_frames_find(naming->namer->kernel_frames,
							   link->addresses[i] - !is_exact);
			// Above an interrupt's entry stands the instruction that it interrupted.
			is_exact = frames[count].frame_enters_interrupt;
		}
		at = link->callers;
	}
	return count;
}

static uint32_t add_kernel_stack(Naming *naming, uint32_t stack, const RawStack *whole)
{
	Dict *dict = naming->dict;
	KernelFrame frames[KERNEL_FRAMES];
	size_t count = find_kernel_frames(naming, whole, frames), leaf = 0, softirq = SIZE_MAX;

	for (size_t i = 0; i < count; i++) {
		leaf += whole->from_hook && leaf == i && frames[i].is_hook;
		softirq = frames[i].starts_softirq ? i : softirq;
	}
	if (leaf == count && !kallsyms_is_usable(naming->kallsyms))
		leaf = 0;
	for (size_t left = count; left && left > leaf; left--) {
		size_t i = left - 1;
		if (whole->in_softirq && i == MIN(softirq, count - 1))
			stack = dict_add_marker(dict, stack, MARKER_SOFTIRQ, FRAME_KERNEL);
		if (!frames[i].is_unnamed || i + 1 == count || !frames[i + 1].is_unnamed)
			stack = stacks_add(&dict->stacks, stack, frames[i].frame);
	}
	return stack;
}

static uint32_t name_whole(Naming *naming, const RawStack *whole)
{
	uint32_t stack = add_kernel_stack(naming, name_user_stack(naming, whole->user), whole);
	return stack ?: dict_add_marker(naming->dict, 0, MARKER_NO_STACK, 0);
}

static uint32_t name_once(Naming *naming, uint32_t whole)
{
	uint32_t *wholes = naming->wholes;

	if (!wholes[whole])
		wholes[whole] = name_whole(naming, intern_get(&naming->batch->wholes, whole));
	return wholes[whole];
}

static uint32_t depth_of(const Dict *dict, uint32_t stack)
{
	uint32_t depth = 0;

	for (; stack; stack = dict_stack(dict, stack)->parent)
		depth++;
	return depth;
}

// A softirq that a thread's own syscall runs works for that thread, as loopback traffic does. One
// that an interrupt brought has only borrowed it; and without kernel names there is no telling.
static bool is_bystander(const Naming *naming, uint32_t whole, uint32_t stack)
{
	const Dict *dict = naming->dict;

	if (!((const RawStack *)intern_get(&naming->batch->wholes, whole))->in_softirq)
		return false;
	for (; stack; stack = dict_stack(dict, stack)->parent) {
		const Frame *frame = dict_frame(dict, dict_stack(dict, stack)->frame);
		const char *name = dict_string(dict, frame->function);
		if (g_str_has_prefix(name, "asm_") || !(frame->flags & FRAME_KERNEL))
			return true;
		if (strstr(name, "local_bh_enable"))
			return false;
	}
	return true;
}

static void name_sample(Naming *naming, Sample *sample)
{
	uint32_t waker = sample->peer.stack;

	sample->stack = name_once(naming, sample->stack);
	sample->kept = depth_of(naming->dict, name_user_stack(naming, sample->kept));
	if (!waker)
		return;
	sample->peer.stack = name_once(naming, waker);
	if (is_bystander(naming, waker, sample->peer.stack)) {
		sample->peer = (SamplePeer){};
		sample->flags |= SAMPLE_BY_INTERRUPT;
	}
}

static void move_sample(Sample *sample, DictMap *map)
{
	sample->thread = dictmap_thread(map, sample->thread);
	sample_map_strings(sample, map);
}

// Its stacks are there already.
static void move_to(Batch *batch, Dict *dict)
{
	Profile *profile = batch->profile;
	g_autoptr(Dict) own = profile->dict;
	g_autoptr(DictMap) map = dictmap_new(own, dict, 0);

	profile->dict = dict_ref(dict);
	array_each(Sample, sample, profile->samples)
		move_sample(sample, map);
	array_each(TaskEvidence, task, batch->tasks)
		move_sample(&task->sample, map);
	array_each(Account, account, profile->accounts)
		account->thread = dictmap_thread(map, account->thread);
	array_each(Exit, exit, profile->exits)
		exit->thread = dictmap_thread(map, exit->thread);
	array_each(Calls, calls, profile->calls) {
		calls->thread = dictmap_thread(map, calls->thread);
		calls->name = dictmap_string(map, calls->name);
	}
}

static void bound_memory(Namer *namer)
{
	size_t places = namer->places.count + kernel_frames_count(namer->kernel_frames);
	size_t bytes = dict_bytes(namer->dict) + places * BYTES_PER_PLACE;

	namer->first_bytes = namer->first_bytes ?: bytes;
	if (bytes - namer->first_bytes <= MAX(MAX_KNOWN_BYTES, namer->first_bytes))
		return;
	clear_cache(namer);
	start_cache(namer);
}

void namer_name(Namer *namer, Batch *batch, const Kallsyms *kallsyms)
{
	g_autofree uint32_t *places = g_new(uint32_t, batch->frames.count);
	g_autofree uint32_t *user_stacks = g_new0(uint32_t, batch->stacks.count);
	g_autofree uint32_t *wholes = g_new0(uint32_t, batch->wholes.count);
	g_autoptr(GArray) path = array_new(uint32_t);
	Naming naming = { namer, batch, namer->dict, kallsyms, places, user_stacks, wholes, path };

	kernel_frames_use(namer->kernel_frames, kallsyms);
	find_places(&naming);
	array_each(Sample, sample, batch->profile->samples)
		name_sample(&naming, sample);
	array_each(TaskEvidence, task, batch->tasks)
		name_sample(&naming, &task->sample);
	move_to(batch, namer->dict);
	bound_memory(namer);
	if (!kallsyms_is_usable(kallsyms))
		profile_note(
			batch->profile,
			"The kernel hides its addresses, so its frames have no names; set the sysctl kernel.kptr_restrict to 1 and run dwell with CAP_SYSLOG.");
}
