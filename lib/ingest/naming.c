#include "ingest/naming.h"

#include <string.h>

#define KERNEL "[kernel]"

typedef struct {
	uint32_t frame; // 0 until named
	bool is_unnamed, is_hook, is_interrupt_entry, starts_softirq;
} KernelFrame;

// Where a raw frame was first named. It stands for the frames after parent, up to stack.
typedef struct {
	uint32_t parent, stack;
} FirstUse;

typedef struct {
	const Batch *batch;
	Dict *dict;
	Names *names;
	const Kallsyms *kallsyms;
	uint32_t *user_stacks;	    // for each raw stack; 0 until named
	FirstUse *first_uses;	    // for each raw frame
	KernelFrame *kernel_frames; // the same, twice: as a return address and as it is
	GArray *path;
	NameCopier *copier;
} Naming;

static const Stack *raw_stack(const Naming *naming, uint32_t index)
{
	return intern_get(&naming->batch->stacks, index);
}

static const RawFrame *raw_frame(const Naming *naming, uint32_t index)
{
	return intern_get(&naming->batch->frames, index);
}

static void prepare_binaries(const Naming *naming)
{
	g_autoptr(GHashTable) wanted = g_hash_table_new_full(NULL, NULL, NULL,
							     (GDestroyNotify)g_array_unref);
	GHashTableIter iter;
	void *binary, *offsets;

	for (uint32_t i = 1; i < naming->batch->frames.count; i++) {
		const RawFrame *frame = raw_frame(naming, i);
		if (frame->kind != RAW_FILE)
			continue;
		if (!g_hash_table_contains(wanted, frame->binary))
			g_hash_table_insert(wanted, frame->binary, array_new(uint64_t));
		g_array_append_val(g_hash_table_lookup(wanted, frame->binary), frame->address);
	}
	g_hash_table_iter_init(&iter, wanted);
	while (g_hash_table_iter_next(&iter, &binary, &offsets))
		names_prepare(naming->names, binary, offsets);
}

static uint32_t add_file_frames(Naming *naming, uint32_t parent, uint32_t index)
{
	const RawFrame *raw = raw_frame(naming, index);
	FirstUse *first = &naming->first_uses[index];
	uint32_t frames[MAX_INLINE_DEPTH];
	size_t count = 0;

	if (!first->stack) {
		*first = (FirstUse){ parent, name_copier_add(naming->copier, raw->binary,
							     raw->address, parent) };
		return first->stack;
	}
	for (uint32_t at = first->stack; at != first->parent;
	     at = dict_stack(naming->dict, at)->parent)
		frames[count++] = dict_stack(naming->dict, at)->frame;
	while (count--)
		parent = intern_add(&naming->dict->stacks, &(Stack){ parent, frames[count] });
	return parent;
}

static uint32_t add_user_frame(Naming *naming, uint32_t parent, uint32_t index)
{
	const RawFrame *raw = raw_frame(naming, index);
	Dict *dict = naming->dict;

	if (raw->kind == RAW_FILE)
		return add_file_frames(naming, parent, index);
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
				  .flags = FRAME_MANAGED });
	// An address would tell other users where the process has its code.
	Frame frame = { .function = dict_add_string(dict, raw->kind == RAW_ANONYMOUS ?
								  ANONYMOUS_CODE :
								  UNKNOWN_FUNCTION),
			.flags = FRAME_UNNAMED };
	return dict_add_call(dict, parent, &frame);
}

static uint32_t name_user_stack(Naming *naming, uint32_t stack)
{
	g_array_set_size(naming->path, 0);
	for (uint32_t at = stack; at && !naming->user_stacks[at];
	     at = raw_stack(naming, at)->parent)
		g_array_append_val(naming->path, at);
	for (guint i = naming->path->len; i-- > 0;) {
		uint32_t at = g_array_index(naming->path, uint32_t, i);
		const Stack *raw = raw_stack(naming, at);
		naming->user_stacks[at] = add_user_frame(naming, naming->user_stacks[raw->parent],
							 raw->frame);
	}
	return naming->user_stacks[stack];
}

static bool has_any_prefix(const char *name, const char *const *prefixes)
{
	for (; *prefixes; prefixes++)
		if (*name == **prefixes && g_str_has_prefix(name, *prefixes))
			return true;
	return false;
}

// Our own hooks, and the switch itself, which each way of taking a stack shows differently.
static bool is_hook_frame(const char *name)
{
	static const char *const prefixes[] = {
		KERNEL,
		"bpf_prog_",
		"bpf_get_stack",
		"__bpf_get_stack",
		"bpf_trace_run",
		"__bpf_trace_",
		"bpf_trampoline",
		"__traceiter_",
		"trace_call_bpf",
		"kprobe_",
		"ftrace_",
		"finish_task_switch",
		"__schedule",
		"__switch_to",
		"syscall_trace_enter",
		"trace_syscall_enter",
		NULL,
	};
	return has_any_prefix(name, prefixes) || !strcmp(name, "schedule");
}

static const KernelFrame *kernel_frame(Naming *naming, uint32_t raw, bool is_exact)
{
	KernelFrame *known = &naming->kernel_frames[2 * raw + is_exact];
	if (known->frame)
		return known;

	const char *module;
	const char *found = kallsyms_find(naming->kallsyms,
					  raw_frame(naming, raw)->address - !is_exact, &module);
	const char *name = found ?: KERNEL;
	Module entry = { .path = dict_add_string(naming->dict, module) };
	Frame frame = {
		.function = dict_add_string(naming->dict, name),
		.module = intern_add(&naming->dict->modules, &entry),
		.flags = FRAME_KERNEL | (found ? 0 : FRAME_UNNAMED),
	};
	*known = (KernelFrame){
		.frame = intern_add(&naming->dict->frames, &frame),
		.is_unnamed = !found,
		.is_hook = is_hook_frame(name),
		.is_interrupt_entry = has_any_prefix(name,
						     (const char *[]){ "asm_", "el1h_64_", NULL }),
		.starts_softirq = !strcmp(name, "__do_softirq") || !strcmp(name, "handle_softirqs"),
	};
	return known;
}

static uint32_t add_kernel_stack(Naming *naming, uint32_t stack, const RawStack *whole)
{
	Dict *dict = naming->dict;
	const KernelFrame *frames[KERNEL_FRAMES]; // leaf first
	size_t count = 0, leaf = 0, softirq = SIZE_MAX;
	bool is_exact = !whole->from_hook;

	for (uint32_t at = whole->kernel; at; at = raw_stack(naming, at)->parent, count++) {
		frames[count] = kernel_frame(naming, raw_stack(naming, at)->frame, is_exact);
		// Above an interrupt's entry stands the instruction that it interrupted.
		is_exact = frames[count]->is_interrupt_entry;
		leaf += whole->from_hook && leaf == count && frames[count]->is_hook;
		softirq = frames[count]->starts_softirq ? count : softirq;
	}
	if (leaf == count && !kallsyms_is_usable(naming->kallsyms))
		leaf = 0;
	for (size_t left = count; left && left > leaf; left--) {
		size_t i = left - 1;
		if (whole->in_softirq && i == MIN(softirq, count - 1))
			stack = dict_add_marker(dict, stack, MARKER_SOFTIRQ, FRAME_KERNEL);
		if (!frames[i]->is_unnamed || i + 1 == count || !frames[i + 1]->is_unnamed)
			stack = intern_add(&dict->stacks, &(Stack){ stack, frames[i]->frame });
	}
	return stack;
}

static uint32_t name_whole(Naming *naming, const RawStack *whole)
{
	uint32_t stack = add_kernel_stack(naming, name_user_stack(naming, whole->user), whole);
	return stack ?: dict_add_marker(naming->dict, 0, MARKER_NO_STACK, 0);
}

static uint32_t name_once(Naming *naming, uint32_t *wholes, uint32_t whole)
{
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

static void name_sample(Naming *naming, uint32_t *wholes, Sample *sample)
{
	uint32_t waker = sample->peer.stack;

	sample->stack = name_once(naming, wholes, sample->stack);
	sample->kept = depth_of(naming->dict, name_user_stack(naming, sample->kept));
	if (!waker)
		return;
	sample->peer.stack = name_once(naming, wholes, waker);
	if (is_bystander(naming, waker, sample->peer.stack)) {
		sample->peer = (SamplePeer){};
		sample->flags |= SAMPLE_BY_INTERRUPT;
	}
}

void batch_name(Batch *batch, Names *names, const Kallsyms *kallsyms)
{
	g_autofree uint32_t *user_stacks = g_new0(uint32_t, batch->stacks.count);
	g_autofree uint32_t *wholes = g_new0(uint32_t, batch->wholes.count);
	g_autofree FirstUse *first_uses = g_new0(FirstUse, batch->frames.count);
	g_autofree KernelFrame *kernel_frames = g_new0(KernelFrame,
						       2 * (size_t)batch->frames.count);
	g_autoptr(GArray) path = array_new(uint32_t);
	g_autoptr(NameCopier) copier = name_copier_new(names, batch->profile->dict);
	Naming naming = { batch,      batch->profile->dict, names, kallsyms, user_stacks,
			  first_uses, kernel_frames,	    path,  copier };

	prepare_binaries(&naming);
	array_each(Sample, sample, batch->profile->samples)
		name_sample(&naming, wholes, sample);
	if (!kallsyms_is_usable(kallsyms))
		profile_note(
			batch->profile,
			"The kernel hides its addresses, so its frames have no names; set the sysctl kernel.kptr_restrict to 1 and run dwell with CAP_SYSLOG.");
}
