#include "object/lines.h"

#include "base/clock.h"
#include "base/intern.h"
#include "base/text.h"
#include "object/entry_name.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <elfutils/libdwelf.h>

typedef struct {
	uint64_t start, end;
	Dwarf_Die die;
} Range;

struct Lines {
	Dwarf *dwarf, *supplement;
	// Our own index: libdw needs .debug_aranges, which clang and rustc may leave out.
	GArray *units;
	GHashTable *functions; // ID(a unit's offset) to its ranges, built on first use
};

static void clear_place(void *item)
{
	Place *place = item;

	g_free(place->function);
	g_free(place->file);
}

GArray *places_new(void)
{
	GArray *places = array_new(Place);

	g_array_set_clear_func(places, clear_place);
	return places;
}

Lines *lines_new(const Image *image)
{
	GElf_Shdr header;

	if (!image_section(image, ".debug_info", &header) &&
	    !image_section(image, ".zdebug_info", &header))
		return NULL;
	Lines lines = { .dwarf = image_dwarf(image) };
	if (!lines.dwarf)
		return NULL;
	lines.functions = idmap_new((GDestroyNotify)g_array_unref);
	return g_memdup2(&lines, sizeof(lines));
}

void lines_free(Lines *lines)
{
	g_clear_pointer(&lines->units, g_array_unref);
	g_hash_table_unref(lines->functions);
	dwarf_end(lines->dwarf);
	dwarf_end(lines->supplement);
	g_free(lines);
}

bool lines_wanted_supplement(Lines *lines, char **build_id, const char **path)
{
	const void *id;
	ssize_t size = lines->supplement ? 0 :
					   dwelf_dwarf_gnu_debugaltlink(lines->dwarf, path, &id);

	if (size > 0)
		*build_id = hex_string(id, size);
	return size > 0;
}

void lines_set_supplement(Lines *lines, const Image *image)
{
	lines->supplement = image_dwarf(image);
	if (lines->supplement)
		dwarf_setalt(lines->dwarf, lines->supplement);
}

// The linker leaves the ranges of functions that it discarded at address 0 or 1.
static void add_ranges(GArray *ranges, Dwarf_Die *die)
{
	Dwarf_Addr base, start, end;

	for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &start, &end)) > 0;)
		if (start > 1 && end > start)
			g_array_append_vals(ranges, &(Range){ start, end, *die }, 1);
}

static int by_start(const void *a, const void *b)
{
	return COMPARE(((const Range *)a)->start, ((const Range *)b)->start);
}

static Range *find_range(GArray *ranges, uint64_t address)
{
	size_t after = count_up_to(ranges, offsetof(Range, start), address);
	Range *range = after ? &g_array_index(ranges, Range, after - 1) : NULL;
	return range && address < range->end ? range : NULL;
}

static Range *find_unit(Lines *lines, uint64_t address)
{
	if (!lines->units) {
		Dwarf_CU *unit = NULL;
		Dwarf_Die die;
		lines->units = array_new(Range);
		while (!dwarf_get_units(lines->dwarf, unit, &unit, NULL, NULL, &die, NULL))
			add_ranges(lines->units, &die);
		g_array_sort(lines->units, by_start);
	}
	return find_range(lines->units, address);
}

static bool can_hold_functions(int tag)
{
	return tag == DW_TAG_namespace || tag == DW_TAG_module || tag == DW_TAG_subprogram ||
	       tag == DW_TAG_lexical_block || tag == DW_TAG_class_type ||
	       tag == DW_TAG_structure_type || tag == DW_TAG_union_type ||
	       tag == DW_TAG_enumeration_type;
}

static void collect_functions(GArray *ranges, Dwarf_Die *parent, int depth)
{
	Dwarf_Die die;

	if (depth > MAX_NESTING || dwarf_child(parent, &die))
		return;
	do {
		int tag = dwarf_tag(&die);
		if (tag == DW_TAG_subprogram)
			add_ranges(ranges, &die);
		if (can_hold_functions(tag))
			collect_functions(ranges, &die, depth + 1);
	} while (!dwarf_siblingof(&die, &die));
}

static Range *find_function(Lines *lines, Dwarf_Die *unit, uint64_t address)
{
	GArray *ranges = g_hash_table_lookup(lines->functions, ID(dwarf_dieoffset(unit)));

	if (!ranges) {
		ranges = array_new(Range);
		collect_functions(ranges, unit, 0);
		g_array_sort(ranges, by_start);
		g_hash_table_insert(lines->functions, ID(dwarf_dieoffset(unit)), ranges);
	}
	return find_range(ranges, address);
}

// Moves scope to its child that holds address: an inlined call or a block.
static bool descend(Dwarf_Die *scope, uint64_t address)
{
	Dwarf_Die die;

	if (dwarf_child(scope, &die))
		return false;
	do {
		int tag = dwarf_tag(&die);
		if ((tag == DW_TAG_inlined_subroutine || tag == DW_TAG_lexical_block) &&
		    dwarf_haspc(&die, address) > 0) {
			*scope = die;
			return true;
		}
	} while (!dwarf_siblingof(&die, &die));
	return false;
}

static char *full_path(Dwarf_Die *unit, const char *file)
{
	Dwarf_Attribute attribute;
	const char *directory = dwarf_formstring(dwarf_attr(unit, DW_AT_comp_dir, &attribute));

	if (!file)
		return NULL;
	if (file[0] == '/')
		return g_canonicalize_filename(file, "/");
	if (directory && directory[0] == '/')
		return g_canonicalize_filename(file, directory);
	return g_strdup(file + (g_str_has_prefix(file, "./") ? 2 : 0));
}

static void set_call_site(Place *caller, Dwarf_Die *unit, Dwarf_Die *call)
{
	Dwarf_Attribute attribute;
	Dwarf_Word number;
	Dwarf_Files *files;

	if (!dwarf_formudata(dwarf_attr(call, DW_AT_call_line, &attribute), &number))
		caller->line = number;
	if (!dwarf_formudata(dwarf_attr(call, DW_AT_call_file, &attribute), &number) &&
	    !dwarf_getsrcfiles(unit, &files, NULL))
		caller->file = full_path(unit, dwarf_filesrc(files, number, NULL, NULL));
}

static void set_line(Place *place, Dwarf_Die *unit, uint64_t address)
{
	Dwarf_Line *line = dwarf_getsrc_die(unit, address);
	int number = 0;

	if (!line || dwarf_lineno(line, &number))
		return;
	place->line = MAX(number, 0);
	place->file = full_path(unit, dwarf_linesrc(line, NULL, NULL));
}

// A function can have code from another file than its own, by #include or #line.
static void set_start(Place *place, Dwarf_Die *function)
{
	const char *home = dwarf_decl_file(function);
	int number = 0;

	if (place->file && !dwarf_decl_line(function, &number) &&
	    (!home || !strcmp(text_basename(home), text_basename(place->file))))
		place->start_line = MAX(number, 0);
}

void lines_find(Lines *lines, uint64_t address, GArray *places)
{
	Range *unit = find_unit(lines, address);
	if (!unit)
		return;

	Range *function = find_function(lines, &unit->die, address);
	Place place = { .function = function ? entry_name(&function->die) : NULL };
	Dwarf_Die scope = function ? function->die : (Dwarf_Die){}, holder = scope;
	for (int depth = 0; function && depth < MAX_NESTING && descend(&scope, address); depth++) {
		if (dwarf_tag(&scope) != DW_TAG_inlined_subroutine)
			continue;
		set_call_site(&place, &unit->die, &scope);
		set_start(&place, &holder);
		g_array_append_val(places, place);
		place = (Place){ .function = entry_name(&scope) };
		holder = scope;
	}
	set_line(&place, &unit->die, address);
	if (function)
		set_start(&place, &holder);
	g_array_append_val(places, place);
}

typedef struct {
	InlinedVisitor *visit;
	void *context;
	uint64_t host_address;
} Walk;

static void visit_inlined(Walk walk, Dwarf_Die *parent, int depth)
{
	Dwarf_Addr base, end;
	Dwarf_Die die;

	if (dwarf_tag(parent) == DW_TAG_subprogram &&
	    dwarf_ranges(parent, 0, &base, &walk.host_address, &end) <= 0)
		walk.host_address = 0;
	if (depth > MAX_NESTING || dwarf_child(parent, &die))
		return;
	do {
		int tag = dwarf_tag(&die);
		bool is_inlined = tag == DW_TAG_inlined_subroutine;
		g_autofree char *name = is_inlined && walk.host_address > 1 ? entry_name(&die) :
									      NULL;
		if (name)
			walk.visit(walk.context, name, walk.host_address);
		if (is_inlined || can_hold_functions(tag))
			visit_inlined(walk, &die, depth + 1);
	} while (!dwarf_siblingof(&die, &die));
}

void lines_each_inlined(Lines *lines, InlinedVisitor *visit, void *context, int64_t deadline_ns)
{
	Dwarf_CU *unit = NULL;
	Dwarf_Die die;

	while (monotonic_ns() < deadline_ns &&
	       !dwarf_get_units(lines->dwarf, unit, &unit, NULL, NULL, &die, NULL))
		visit_inlined((Walk){ visit, context }, &die, 0);
}
