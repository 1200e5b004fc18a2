#include "elf/merged_functions.h"

#include "base/intern.h"
#include "elf/demangle.h"
#include "elf/entry_name.h"

static bool is_by_gold(const Image *image)
{
	GElf_Shdr header;
	return image_section(image, ".note.gnu.gold-version", &header);
}

// GNU's ld cannot. The others sign their work.
bool linker_can_merge(const Image *image)
{
	GElf_Shdr header;
	Bytes comment = image_section_bytes(image, image_section(image, ".comment", &header));

	return is_by_gold(image) ||
	       (comment.size && (memmem(comment.data, comment.size, "LLD ", 4) ||
				 memmem(comment.data, comment.size, "mold ", 5)));
}

// Its demangled name goes with it.
typedef struct {
	const Symbol *symbol;
	char *name;
} Candidate;

static void clear_candidate(void *candidate)
{
	g_free(((Candidate *)candidate)->name);
}

// The aliases that compilers make, as of a constructor, demangle to one name. Among plain names, a
// compiler folds only static functions; a C library's hidden aliases are local too, but reserved.
static bool may_be_folded(const Symbol *symbol, bool by_linker)
{
	const char *version = strchr(symbol->name, '@');

	return symbol->size && (!version || version[1] == '@') &&
	       (by_linker || is_mangled(symbol->name) ||
		(symbol->binding == STB_LOCAL && symbol->name[0] != '_'));
}

static GArray *find_candidates(const Image *image, const Symbol *symbol, const Symbol *others,
			       size_t count)
{
	g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
	GArray *candidates = array_new(Candidate);
	bool by_linker = linker_can_merge(image);

	g_array_set_clear_func(candidates, clear_candidate);
	for (size_t i = 0; i <= count; i++) {
		const Symbol *each = i ? &others[i - 1] : symbol;
		g_autofree char *name = may_be_folded(each, by_linker) ? demangle(each->name) :
									 NULL;
		if (!name || g_hash_table_contains(seen, name))
			continue;
		g_hash_table_add(seen, name);
		g_array_append_vals(candidates, &(Candidate){ each, g_steal_pointer(&name) }, 1);
	}
	return candidates;
}

static bool is_reserved(const Symbol *symbol)
{
	return symbol->name[0] == '_' && !is_mangled(symbol->name);
}

// An alias has no definition of its own. Without DWARF, go by how C libraries write theirs: weak,
// or reserved. mold makes the weak ones local, but a reserved name mostly stands beside them.
static bool is_alias(Lines *lines, const Candidate *candidate, bool is_beside_reserved)
{
	const Symbol *symbol = candidate->symbol;
	bool is_defined;

	if (is_mangled(symbol->name))
		return false;
	// Code that lacks the DWARF which the rest has is from such a library.
	if (lines && !units_find(lines_units(lines), symbol->address))
		return true;
	if (lines && units_define(lines_units(lines), candidate->name, &is_defined))
		return !is_defined;
	return symbol->binding == STB_WEAK || is_reserved(symbol) ||
	       (symbol->binding == STB_LOCAL && is_beside_reserved);
}

static void add_symbols(GPtrArray *names, const Image *image, const Symtab *symtab, Lines *lines,
			const Symbol *symbol)
{
	size_t count;
	const Symbol *others = symtab_others(symtab, symbol, &count);
	g_autoptr(GArray) candidates = count ? find_candidates(image, symbol, others, count) : NULL;
	bool has_reserved = false;

	if (!candidates || candidates->len < 2)
		return;
	array_each(const Candidate, candidate, candidates)
		has_reserved |= is_reserved(candidate->symbol);
	array_each(Candidate, candidate, candidates)
		if (!is_alias(lines, candidate, has_reserved))
			g_ptr_array_add(names, g_steal_pointer(&candidate->name));
}

static int by_text(const void *a, const void *b)
{
	return strcmp(*(char *const *)a, *(char *const *)b);
}

// gold drops the symbols of the static functions that it merged, but points their DWARF at the
// code.
static void add_entries(GPtrArray *names, Lines *lines, uint64_t address)
{
	g_autoptr(GArray) functions = array_new(Dwarf_Die);

	units_functions(lines_units(lines), address, functions);
	array_each(Dwarf_Die, function, functions) {
		g_autofree char *name = functions->len > 1 ? entry_name(function) : NULL;
		if (name && !g_ptr_array_find_with_equal_func(names, name, g_str_equal, NULL))
			g_ptr_array_add(names, g_steal_pointer(&name));
	}
	g_ptr_array_sort(names, by_text);
}

GPtrArray *merged_names(const Image *image, const Symtab *symtab, Lines *lines,
			const Symbol *symbol)
{
	g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);

	add_symbols(names, image, symtab, lines, symbol);
	if (names->len < 2 && lines && is_by_gold(image)) {
		g_ptr_array_set_size(names, 0);
		add_entries(names, lines, symbol->address + symbol->size / 2);
	}
	return names->len > 1 ? g_steal_pointer(&names) : NULL;
}

// DWARF may give the name of a static C++ function without its scope.
const char *merged_choose(const GPtrArray *names, const char *callee)
{
	g_autofree char *ending = g_strconcat("::", callee, NULL);
	const char *scoped = NULL;
	int count = 0;

	for (guint i = 0; i < names->len; i++) {
		if (!strcmp(names->pdata[i], callee))
			return names->pdata[i];
		if (g_str_has_suffix(names->pdata[i], ending) && !count++)
			scoped = names->pdata[i];
	}
	return count == 1 ? scoped : NULL;
}

char *merged_label(const GPtrArray *names)
{
	const char *first = names->pdata[0], *second = names->pdata[1];

	return names->len == 2 ? g_strdup_printf("%s [or %s]", first, second) :
				 g_strdup_printf("%s [or %u others]", first, names->len - 1);
}
