#include "capture/kernel_names.h"

#include "base/fd.h"

#include <bpf/bpf.h>
#include <string.h>

#define MAX_PROGRAMS 4096
#define MAX_FUNCTIONS 256

static void add_program(Kallsyms *kallsyms, uint32_t id)
{
	uint64_t addresses[MAX_FUNCTIONS] = {};
	uint32_t sizes[MAX_FUNCTIONS] = {};
	struct bpf_prog_info info = { .nr_jited_ksyms = MAX_FUNCTIONS,
				      .nr_jited_func_lens = MAX_FUNCTIONS,
				      .jited_ksyms = (uintptr_t)addresses,
				      .jited_func_lens = (uintptr_t)sizes };
	uint32_t size = sizeof(info);

	auto_fd fd = bpf_prog_get_fd_by_id(id);
	if (fd < 0 || bpf_obj_get_info_by_fd(fd, &info, &size))
		return;
	g_autofree char *name = g_strdup_printf("bpf_prog_%.*s", BPF_OBJ_NAME_LEN, info.name);
	for (size_t i = 0; i < MIN(info.nr_jited_ksyms, MAX_FUNCTIONS); i++)
		kallsyms_add_program(kallsyms, addresses[i], sizes[i], name);
}

// Each module's name, size and address, without the counts of its users between them.
static char *stable_part(const char *modules)
{
	GString *stable = g_string_new(NULL);
	int field = 0;

	for (const char *at = modules; *at; at++) {
		field = *at == '\n' ? 0 : field + (*at == ' ');
		if (field < 2 || field > 4)
			g_string_append_c(stable, *at);
	}
	return g_string_free(stable, FALSE);
}

// The kernel counts ids upwards, so the same ones mean the same programs.
static void refresh_programs(KernelNames *names)
{
	uint32_t ids[MAX_PROGRAMS], count = 0;

	for (uint32_t id = 0; count < MAX_PROGRAMS && !bpf_prog_get_next_id(id, &id);)
		ids[count++] = id;
	g_autoptr(GBytes) listed = g_bytes_new(ids, count * sizeof(*ids));
	if (names->programs && g_bytes_equal(listed, names->programs))
		return;
	kallsyms_clear_programs(names->kallsyms);
	for (uint32_t i = 0; i < count; i++)
		add_program(names->kallsyms, ids[i]);
	g_bytes_unref(names->programs);
	names->programs = g_steal_pointer(&listed);
}

// Reading kallsyms takes tens of milliseconds, so only a change of modules repeats it.
void kernel_names_refresh(KernelNames *names)
{
	g_autofree char *modules = NULL;

	g_file_get_contents("/proc/modules", &modules, NULL, NULL);
	g_autofree char *stable = stable_part(modules ?: "");
	if (!names->kallsyms || g_strcmp0(stable, names->modules) != 0) {
		g_autoptr(FILE) symbols = fopen("/proc/kallsyms", "re");
		kernel_names_clear(names);
		names->kallsyms = kallsyms_parse(symbols, modules ?: "");
		names->modules = g_steal_pointer(&stable);
	}
	refresh_programs(names);
}

void kernel_names_clear(KernelNames *names)
{
	g_clear_pointer(&names->kallsyms, kallsyms_free);
	g_clear_pointer(&names->modules, g_free);
	g_clear_pointer(&names->programs, g_bytes_unref);
}
