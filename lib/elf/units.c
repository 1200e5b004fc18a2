#include "elf/units.h"

#include "base/clock.h"
#include "base/intern.h"
#include "elf/entry_name.h"

#include <dwarf.h>

// Well within the time that a worker has for a request.
#define MAX_LISTING_NS (2 * SECOND)
// Each unit that uses an inline function describes the one copy that was kept.
#define MAX_TWINS 8
// A look at each unit's header would otherwise leave most of a large file mapped.
#define RELEASE_EVERY_BYTES (8u << 20)

typedef struct {
	uint64_t start, end;
	union {
		Unit *unit;
		Dwarf_Die function;
	};
} Range;

struct Units {
	const Image *image;
	GPtrArray *all;
	// Our own index: libdw needs .debug_aranges, which clang and rustc may leave out.
	GArray *ranges;
	GPtrArray *files;     // split ones
	const Image *package; // among those, or NULL
	GHashTable *defined;  // built on first use
	bool has_all_defined;
};

static void unit_free(void *item)
{
	Unit *unit = item;

	g_clear_pointer(&unit->functions, g_array_unref);
	g_clear_pointer(&unit->split, split_unit_free);
	g_free(unit);
}

static GArray *ranges_of(const Unit *unit, Dwarf_Die *die)
{
	GArray *ranges = array_new(CodeRange);
	Dwarf_Addr base, start, end;

	if (unit->split)
		split_unit_ranges(unit->split, die, ranges);
	else
		for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &start, &end)) > 0;)
			g_array_append_vals(ranges, &(CodeRange){ start, end }, 1);
	return ranges;
}

// The linker leaves the ranges of functions that it discarded at address 0 or 1.
static void add_ranges(GArray *index, const GArray *ranges, Range entry)
{
	array_each(const CodeRange, range, ranges) {
		entry.start = range->start;
		entry.end = range->end;
		if (entry.start > 1 && entry.end > entry.start)
			g_array_append_val(index, entry);
	}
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

// Reading a unit's own ranges makes libdw keep its abbreviations, a few kilobytes for each.
// Returns, by the offset of a unit's entry, the CodeRanges that .debug_aranges has for it.
static GHashTable *listed_ranges(Dwarf *dwarf)
{
	GHashTable *listed = idmap_new((GDestroyNotify)g_array_unref);
	Dwarf_Aranges *all;
	size_t count;

	if (dwarf_getaranges(dwarf, &all, &count))
		return listed;
	for (size_t i = 0; i < count; i++) {
		Dwarf_Addr start;
		Dwarf_Word length;
		Dwarf_Off unit;
		dwarf_getarangeinfo(dwarf_onearange(all, i), &start, &length, &unit);
		if (!g_hash_table_contains(listed, ID(unit)))
			g_hash_table_insert(listed, ID(unit), array_new(CodeRange));
		g_array_append_vals(g_hash_table_lookup(listed, ID(unit)),
				    &(CodeRange){ start, start + length }, 1);
	}
	return listed;
}

static void add_unit(Units *units, Dwarf_Die *die, const GArray *listed)
{
	Unit *unit = g_memdup2(&(Unit){ *die }, sizeof(Unit));
	g_autoptr(GArray) own = listed ? NULL : ranges_of(unit, die);

	g_ptr_array_add(units->all, unit);
	add_ranges(units->ranges, listed ?: own, (Range){ .unit = unit });
}

Units *units_new(const Image *image, Dwarf *dwarf)
{
	Units units = { image, g_ptr_array_new_with_free_func(unit_free), array_new(Range),
			g_ptr_array_new_with_free_func((GDestroyNotify)image_free) };
	g_autoptr(GHashTable) listed = listed_ranges(dwarf);
	Dwarf_CU *each = NULL;
	Dwarf_Off released = 0;
	Dwarf_Die die;

	while (!dwarf_get_units(dwarf, each, &each, NULL, NULL, &die, NULL)) {
		Dwarf_Off offset = dwarf_dieoffset(&die);
		if (offset - released > RELEASE_EVERY_BYTES) {
			released = offset;
			image_release_pages(image);
		}
		// Type units, in a section of their own, come last and count their offsets anew.
		add_unit(&units, &die, g_hash_table_lookup(listed, ID(offset)));
		g_hash_table_remove(listed, ID(offset));
	}
	if (released)
		image_release_pages(image);
	g_array_sort(units.ranges, by_start);
	return g_memdup2(&units, sizeof(units));
}

void units_free(Units *units)
{
	g_clear_pointer(&units->defined, g_hash_table_unref);
	g_array_unref(units->ranges);
	g_ptr_array_unref(units->all);
	g_ptr_array_unref(units->files);
	g_free(units);
}

Unit *units_find(Units *units, uint64_t address)
{
	Range *range = find_range(units->ranges, address);
	return range ? range->unit : NULL;
}

bool can_hold_functions(int tag)
{
	return tag == DW_TAG_namespace || tag == DW_TAG_module || tag == DW_TAG_subprogram ||
	       tag == DW_TAG_lexical_block || tag == DW_TAG_class_type ||
	       tag == DW_TAG_structure_type || tag == DW_TAG_union_type ||
	       tag == DW_TAG_enumeration_type;
}

static void collect_functions(Unit *unit, Dwarf_Die *parent, int depth)
{
	Dwarf_Die die;

	if (depth > MAX_NESTING || dwarf_child(parent, &die))
		return;
	do {
		int tag = dwarf_tag(&die);
		if (tag == DW_TAG_subprogram) {
			g_autoptr(GArray) ranges = ranges_of(unit, &die);
			add_ranges(unit->functions, ranges, (Range){ .function = die });
		}
		if (can_hold_functions(tag))
			collect_functions(unit, &die, depth + 1);
	} while (!dwarf_siblingof(&die, &die));
}

Dwarf_Die *unit_function(Unit *unit, uint64_t address)
{
	if (!unit->functions) {
		unit->functions = array_new(Range);
		collect_functions(unit, unit->split ? split_unit_root(unit->split) : &unit->die, 0);
		g_array_sort(unit->functions, by_start);
	}
	Range *range = find_range(unit->functions, address);
	return range ? &range->function : NULL;
}

// From last, which find_range() gave, back to the first that starts where it does.
static const Range *previous_twin(const GArray *ranges, const Range *last)
{
	return last != (const Range *)ranges->data && last[-1].start == last->start ? last - 1 :
										      NULL;
}

// An assembler describes each symbol as a function, aliases too.
static bool is_compiled(Dwarf_Die *unit)
{
	return dwarf_srclang(unit) != DW_LANG_Mips_Assembler;
}

void units_functions(Units *units, uint64_t address, GArray *functions)
{
	for (const Range *range = find_range(units->ranges, address); range;
	     range = previous_twin(units->ranges, range)) {
		Unit *unit = range->unit;
		if (!is_compiled(&unit->die) || !unit_function(unit, address))
			continue;
		for (const Range *twin = find_range(unit->functions, address); twin;
		     twin = previous_twin(unit->functions, twin))
			g_array_append_val(functions, twin->function);
		if (functions->len >= MAX_TWINS)
			return;
	}
}

bool unit_entry_holds(const Unit *unit, Dwarf_Die *die, uint64_t address)
{
	if (!unit->split)
		return dwarf_haspc(die, address) > 0;

	g_autoptr(GArray) ranges = ranges_of(unit, die);
	array_each(const CodeRange, range, ranges)
		if (range->start <= address && address < range->end)
			return true;
	return false;
}

static bool complete(const Units *units, Unit *unit, const Image *file)
{
	unit->split = split_unit_new(units->image, &unit->die, file);
	if (unit->split)
		g_clear_pointer(&unit->functions, g_array_unref);
	return unit->split;
}

bool units_miss_file(Units *units, uint64_t address, const char **directory, const char **name)
{
	Unit *unit = units_find(units, address);
	Dwarf_Attribute attribute;

	if (!unit || unit->was_missed || !(*name = split_file_name(&unit->die)))
		return false;
	unit->was_missed = true;
	*directory = dwarf_formstring(dwarf_attr(&unit->die, DW_AT_comp_dir, &attribute)) ?: "";
	return !units->package || !complete(units, unit, units->package);
}

bool units_add_file(Units *units, uint64_t address, Image *file)
{
	Unit *unit = units_find(units, address);

	if (!unit || unit->split || !complete(units, unit, file)) {
		image_free(file);
		return false;
	}
	// A program can have more of them than a process may have descriptors.
	image_close_descriptor(file);
	g_ptr_array_add(units->files, file);
	if (split_is_package(file))
		units->package = file;
	return true;
}

static void list_definitions(GHashTable *defined, Dwarf_Die *unit)
{
	Dwarf_Die die;

	if (!is_compiled(unit) || dwarf_child(unit, &die))
		return;
	do
		if (dwarf_tag(&die) == DW_TAG_subprogram &&
		    !dwarf_hasattr(&die, DW_AT_declaration) && dwarf_diename(&die))
			g_hash_table_add(defined, (char *)dwarf_diename(&die));
	while (!dwarf_siblingof(&die, &die));
}

static bool list_all_definitions(Units *units)
{
	int64_t deadline_ns = monotonic_ns() + MAX_LISTING_NS;

	for (guint i = 0; i < units->all->len; i++) {
		Unit *unit = units->all->pdata[i];
		if (split_file_name(&unit->die) || monotonic_ns() > deadline_ns)
			return false;
		list_definitions(units->defined, &unit->die);
	}
	return true;
}

bool units_define(Units *units, const char *name, bool *is_defined)
{
	if (!units->defined) {
		units->defined = g_hash_table_new(g_str_hash, g_str_equal);
		units->has_all_defined = list_all_definitions(units);
	}
	*is_defined = g_hash_table_contains(units->defined, name);
	return units->has_all_defined;
}
