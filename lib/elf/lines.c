#include "elf/lines.h"

#include "base/clock.h"
#include "base/intern.h"
#include "base/text.h"
#include "elf/entry_name.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <elfutils/libdwelf.h>

struct Lines {
	const Image *image;
	Dwarf *dwarf, *supplement;
	Units *units; // built on first use
};

static void clear_place(void *item)
{
	SourcePlace *place = item;

	g_free(place->function);
	g_free(place->file);
}

GArray *places_new(void)
{
	GArray *places = array_new(SourcePlace);

	g_array_set_clear_func(places, clear_place);
	return places;
}

Lines *lines_new(const Image *image)
{
	GElf_Shdr header;

	if (!image_section(image, ".debug_info", &header) &&
	    !image_section(image, ".zdebug_info", &header))
		return NULL;
	Lines lines = { image, image_dwarf(image) };
	return lines.dwarf ? g_memdup2(&lines, sizeof(lines)) : NULL;
}

void lines_free(Lines *lines)
{
	g_clear_pointer(&lines->units, units_free);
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

Units *lines_units(Lines *lines)
{
	return lines->units = lines->units ?: units_new(lines->image, lines->dwarf);
}

// Moves scope to its child that holds address: an inlined call or a block.
static bool descend(const Unit *unit, Dwarf_Die *scope, uint64_t address)
{
	Dwarf_Die die;

	if (dwarf_child(scope, &die))
		return false;
	do {
		int tag = dwarf_tag(&die);
		if ((tag == DW_TAG_inlined_subroutine || tag == DW_TAG_lexical_block) &&
		    unit_entry_holds(unit, &die, address)) {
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

// The entries of a split unit count files as its skeleton does.
static const char *file_of(Dwarf_Die *unit, Dwarf_Attribute *attribute)
{
	Dwarf_Word number;
	Dwarf_Files *files;

	return dwarf_formudata(attribute, &number) || dwarf_getsrcfiles(unit, &files, NULL) ?
		       NULL :
		       dwarf_filesrc(files, number, NULL, NULL);
}

static void set_call_site(SourcePlace *caller, Dwarf_Die *unit, Dwarf_Die *call)
{
	Dwarf_Attribute attribute;
	Dwarf_Word number;

	if (!dwarf_formudata(dwarf_attr(call, DW_AT_call_line, &attribute), &number))
		caller->line = number;
	caller->file = full_path(unit,
				 file_of(unit, dwarf_attr(call, DW_AT_call_file, &attribute)));
}

static void set_line(SourcePlace *place, Dwarf_Die *unit, uint64_t address)
{
	Dwarf_Line *line = dwarf_getsrc_die(unit, address);
	int number = 0;

	if (!line || dwarf_lineno(line, &number))
		return;
	place->line = MAX(number, 0);
	place->file = full_path(unit, dwarf_linesrc(line, NULL, NULL));
}

// A function can have code from another file than its own, by #include or #line.
static void set_start(SourcePlace *place, Unit *unit, Dwarf_Die *function)
{
	Dwarf_Attribute attribute;
	const char *home =
		unit->split ? file_of(&unit->die,
				      dwarf_attr_integrate(function, DW_AT_decl_file, &attribute)) :
			      dwarf_decl_file(function);
	int number = 0;

	if (place->file && !dwarf_decl_line(function, &number) &&
	    (!home || !strcmp(text_basename(home), text_basename(place->file))))
		place->start_line = MAX(number, 0);
}

// That of the unit that defines it, which link-time optimisation can make another than the one with
// its code. A unit that dwz has made for shared entries may name none.
static Language language_of(Dwarf_Die *function)
{
	enum { CXX_17 = 0x2a, CXX_20 = 0x2b, C_17 = 0x2c }; // later than libdw's header
	Dwarf_Attribute attribute;
	Dwarf_Die origin = *function, unit;

	for (int depth = 0;
	     depth < MAX_NESTING &&
	     dwarf_formref_die(dwarf_attr(&origin, DW_AT_abstract_origin, &attribute), &unit);
	     depth++)
		origin = unit;
	switch (dwarf_srclang(dwarf_diecu(&origin, &unit, NULL, NULL))) {
	case DW_LANG_C:
	case DW_LANG_C89:
	case DW_LANG_C99:
	case DW_LANG_C11:
	case C_17:
	case DW_LANG_C_plus_plus:
	case DW_LANG_C_plus_plus_03:
	case DW_LANG_C_plus_plus_11:
	case DW_LANG_C_plus_plus_14:
	case CXX_17:
	case CXX_20:
		return LANGUAGE_C;
	case DW_LANG_Rust:
		return LANGUAGE_RUST;
	default:
		return LANGUAGE_UNKNOWN;
	}
}

static SourcePlace place_of(Dwarf_Die *function)
{
	return (SourcePlace){ entry_name(function), .language = language_of(function) };
}

void lines_find(Lines *lines, uint64_t address, GArray *places)
{
	Unit *unit = units_find(lines_units(lines), address);
	if (!unit)
		return;

	Dwarf_Die *function = unit_function(unit, address);
	SourcePlace place = function ? place_of(function) : (SourcePlace){};
	Dwarf_Die scope = function ? *function : (Dwarf_Die){}, holder = scope;
	for (int depth = 0; function && depth < MAX_NESTING && descend(unit, &scope, address);
	     depth++) {
		if (dwarf_tag(&scope) != DW_TAG_inlined_subroutine)
			continue;
		set_call_site(&place, &unit->die, &scope);
		set_start(&place, unit, &holder);
		g_array_append_val(places, place);
		place = place_of(&scope);
		// Its name is in a missing file. What it calls would seem to be its caller's calls.
		if (!place.function)
			return;
		holder = scope;
	}
	set_line(&place, &unit->die, address);
	if (function)
		set_start(&place, unit, &holder);
	g_array_append_val(places, place);
}

// DWARF 5 took over GNU's call sites under other names.
static bool is_call_to(Dwarf_Die *die, uint64_t return_address, Dwarf_Die *callee)
{
	bool is_gnu = dwarf_tag(die) == DW_TAG_GNU_call_site;
	int where = is_gnu ? DW_AT_low_pc : DW_AT_call_return_pc;
	int whom = is_gnu ? DW_AT_abstract_origin : DW_AT_call_origin;
	Dwarf_Attribute attribute;
	Dwarf_Addr address;

	return (is_gnu || dwarf_tag(die) == DW_TAG_call_site) &&
	       !dwarf_formaddr(dwarf_attr(die, where, &attribute), &address) &&
	       address == return_address &&
	       dwarf_formref_die(dwarf_attr(die, whom, &attribute), callee);
}

char *lines_callee(Lines *lines, uint64_t address)
{
	Unit *unit = units_find(lines_units(lines), address);
	Dwarf_Die *function = unit ? unit_function(unit, address) : NULL;
	if (!function)
		return NULL;

	Dwarf_Die scope = *function, die, callee;
	int depth = 0;
	do
		for (int end = dwarf_child(&scope, &die); !end; end = dwarf_siblingof(&die, &die))
			if (is_call_to(&die, address + 1, &callee))
				return entry_name(&callee);
	while (depth++ < MAX_NESTING && descend(unit, &scope, address));
	return NULL;
}

typedef struct {
	InlinedVisitor *visit;
	void *context;
	uint64_t host_address;
} InlinedSearch;

static void visit_inlined(InlinedSearch walk, Dwarf_Die *parent, int depth)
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
		visit_inlined((InlinedSearch){ visit, context }, &die, 0);
}
