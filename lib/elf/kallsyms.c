#include "elf/kallsyms.h"

#include "base/intern.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
	uint64_t address;
	uint32_t name, module; // offsets into text; module is 0 for the kernel proper
} Entry;

typedef struct {
	uint64_t address, size;
	char *name;
} Extent;

struct Kallsyms {
	GArray *entries;
	GString *text;
	uint64_t core_start, core_end;
	GArray *modules, *programs; // Extent
	unsigned edition;
};

static void note_change(Kallsyms *kallsyms)
{
	static unsigned editions;

	kallsyms->edition = __atomic_add_fetch(&editions, 1, __ATOMIC_RELAXED);
}

static void clear_extent(void *item)
{
	g_free(((Extent *)item)->name);
}

static GArray *extents_new(void)
{
	GArray *extents = array_new(Extent);

	g_array_set_clear_func(extents, clear_extent);
	return extents;
}

static uint32_t add_text(Kallsyms *kallsyms, const char *text, size_t length)
{
	uint32_t at = kallsyms->text->len;

	g_string_append_c(g_string_append_len(kallsyms->text, text, (gssize)length), '\0');
	return at;
}

// "ffffffffc0a01000 t p9_client_rpc.isra.0\t[9pnet]"
static void parse_symbol(Kallsyms *kallsyms, char *line, uint32_t *last_module)
{
	char *rest;
	uint64_t address = strtoull(line, &rest, 16);
	if (!address || rest[0] != ' ' || !rest[1] || rest[2] != ' ')
		return;

	char *name = rest + 3, *module = strchr(name, '\t');
	name[strcspn(name, "\t\n")] = '\0';
	if (!strcmp(name, "_stext"))
		kallsyms->core_start = address;
	if (!strcmp(name, "_etext"))
		kallsyms->core_end = address;
	// Padding before a function, and the edges of sections, are not functions. On arm64 _etext
	// is even listed as data.
	if (!strchr("tTwW", rest[1]) || g_str_has_prefix(name, "__pfx_") ||
	    g_str_has_prefix(name, "__cfi_") ||
	    (name[0] == '_' &&
	     (g_str_has_suffix(name, "_text_start") || g_str_has_suffix(name, "_text_end"))))
		return;

	if (module) {
		module++;
		module[strcspn(module, "\n")] = '\0';
		if (strcmp(module, kallsyms->text->str + *last_module) != 0)
			*last_module = add_text(kallsyms, module, strlen(module));
	}
	Entry entry = { address, add_text(kallsyms, name, strcspn(name, ".")),
			module ? *last_module : 0 };
	g_array_append_val(kallsyms->entries, entry);
}

// "9pnet 98304 2 9p,9pnet_virtio, Live 0xffffffffc0a01000"
static void parse_module(Kallsyms *kallsyms, const char *line)
{
	g_auto(GStrv) fields = g_strsplit(line, " ", 0);
	if (g_strv_length(fields) < 6)
		return;
	Extent module = { strtoull(fields[5], NULL, 16), strtoull(fields[1], NULL, 10),
			  g_strdup_printf("[%s]", fields[0]) };
	g_array_append_val(kallsyms->modules, module);
}

static int by_address(const void *a, const void *b)
{
	return COMPARE(((const Entry *)a)->address, ((const Entry *)b)->address);
}

Kallsyms *kallsyms_parse(FILE *symbols, const char *modules)
{
	Kallsyms *kallsyms = g_new0(Kallsyms, 1);
	uint32_t last_module = 0;
	char line[1024];

	kallsyms->entries = array_new(Entry);
	kallsyms->text = g_string_new(NULL);
	kallsyms->modules = extents_new();
	kallsyms->programs = extents_new();
	add_text(kallsyms, "[kernel]", strlen("[kernel]"));
	while (symbols && fgets(line, sizeof(line), symbols))
		parse_symbol(kallsyms, line, &last_module);
	g_array_sort(kallsyms->entries, by_address);

	g_auto(GStrv) lines = g_strsplit(modules, "\n", 0);
	for (char **each = lines; *each; each++)
		parse_module(kallsyms, *each);
	note_change(kallsyms);
	return kallsyms;
}

void kallsyms_free(Kallsyms *kallsyms)
{
	g_array_unref(kallsyms->entries);
	g_string_free(kallsyms->text, TRUE);
	g_array_unref(kallsyms->modules);
	g_array_unref(kallsyms->programs);
	g_free(kallsyms);
}

bool kallsyms_is_usable(const Kallsyms *kallsyms)
{
	return kallsyms->core_start && kallsyms->core_end;
}

bool kallsyms_is_core(const Kallsyms *kallsyms, uint64_t address)
{
	return address >= kallsyms->core_start && address < kallsyms->core_end;
}

void kallsyms_clear_programs(Kallsyms *kallsyms)
{
	g_array_set_size(kallsyms->programs, 0);
	note_change(kallsyms);
}

void kallsyms_add_program(Kallsyms *kallsyms, uint64_t address, uint64_t size, const char *name)
{
	g_array_append_vals(kallsyms->programs, &(Extent){ address, size, g_strdup(name) }, 1);
	note_change(kallsyms);
}

unsigned kallsyms_edition(const Kallsyms *kallsyms)
{
	return kallsyms->edition;
}

// A module's size includes its data, which may lie elsewhere, so the nearest start decides.
static const Extent *find_extent(const GArray *extents, uint64_t address)
{
	const Extent *best = NULL;

	array_each(const Extent, extent, extents)
		if (address - extent->address < extent->size &&
		    (!best || extent->address > best->address))
			best = extent;
	return best;
}

const char *kallsyms_find(const Kallsyms *kallsyms, uint64_t address, const char **module)
{
	size_t after = count_up_to(kallsyms->entries, offsetof(Entry, address), address);
	const Entry *entry = after ? &g_array_index(kallsyms->entries, Entry, after - 1) : NULL;
	const char *text = kallsyms->text->str;

	*module = text;
	if (kallsyms_is_core(kallsyms, address))
		return entry ? text + entry->name : NULL;

	const Extent *program = find_extent(kallsyms->programs, address);
	if (program) {
		*module = "[bpf]";
		return program->name;
	}
	const Extent *owner = find_extent(kallsyms->modules, address);
	if (!owner || !entry || strcmp(text + entry->module, owner->name) != 0)
		return NULL;
	*module = owner->name;
	return text + entry->name;
}
