#include "ingest/kernel_frames.h"

#include <string.h>

#define KERNEL "[kernel]"

struct KernelFrames {
	Dict *dict;
	const Kallsyms *kallsyms;
	unsigned edition;
	Intern addresses;
	GArray *known; // KernelFrame, for each address; its frame is 0 until named
};

KernelFrames *kernel_frames_new(Dict *dict)
{
	KernelFrames frames = { dict, .known = array_new(KernelFrame) };

	intern_init(&frames.addresses, sizeof(uint64_t));
	return g_memdup2(&frames, sizeof(frames));
}

void kernel_frames_free(KernelFrames *frames)
{
	intern_clear(&frames->addresses);
	g_array_unref(frames->known);
	g_free(frames);
}

size_t kernel_frames_count(const KernelFrames *frames)
{
	return frames->addresses.count;
}

void kernel_frames_use(KernelFrames *frames, const Kallsyms *kallsyms)
{
	if (frames->edition != kallsyms_edition(kallsyms))
		g_array_set_size(frames->known, 0);
	frames->edition = kallsyms_edition(kallsyms);
	frames->kallsyms = kallsyms;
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

static KernelFrame look_up(const KernelFrames *frames, uint64_t address)
{
	Dict *dict = frames->dict;
	const char *module;
	const char *found = kallsyms_find(frames->kallsyms, address, &module);
	const char *name = found ?: KERNEL;
	Module entry = { .path = dict_add_string(dict, module) };
	Frame frame = {
		.function = dict_add_string(dict, name),
		.module = intern_add(&dict->modules, &entry),
		.flags = FRAME_KERNEL | (found ? 0 : FRAME_UNNAMED),
	};

	return (KernelFrame){
		.frame = intern_add(&dict->frames, &frame),
		.is_unnamed = !found,
		.is_hook = is_hook_frame(name),
		.frame_enters_interrupt =
			has_any_prefix(name, (const char *[]){ "asm_", "el1h_64_", NULL }),
		.starts_softirq = !strcmp(name, "__do_softirq") || !strcmp(name, "handle_softirqs"),
	};
}

KernelFrame kernel_frames_find(KernelFrames *frames, uint64_t address)
{
	uint32_t index = intern_add_sized(&frames->addresses, &address, sizeof(address));
	KernelFrame *known = array_slot(frames->known, KernelFrame, index);

	if (!known->frame)
		*known = look_up(frames, address);
	return *known;
}
