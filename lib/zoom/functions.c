#include "zoom/functions.h"

#include "base/clock.h"
#include "base/intern.h"
#include "elf/cfi.h"

#include <string.h>

#define HIDDEN_VERSION 0x8000
// Half of what a worker has for a request.
#define INLINE_SEARCH_NS (5 * SECOND)

struct Functions {
	Object *object;
	Cfi *cfi;
	GArray *all; // sorted by start, with every alias
};

static Elf_Data *versions_of(const Image *image, const GElf_Shdr *table)
{
	GElf_Shdr header;

	return table->sh_type == SHT_DYNSYM ?
		       elf_getdata(image_section(image, ".gnu.version", &header), NULL) :
		       NULL;
}

// Old versions of a library's function are there for old programs.
static bool is_old_version(Elf_Data *versions, int index, const char *name)
{
	const char *at = strchr(name, '@');
	GElf_Versym version;

	return (at && at[1] != '@') ||
	       (versions && gelf_getversym(versions, index, &version) && version & HIDDEN_VERSION);
}

static void add_table(GArray *all, const Image *image, Elf_Scn *section, const GElf_Shdr *header)
{
	Elf_Data *data = elf_getdata(section, NULL), *versions = versions_of(image, header);
	GElf_Sym symbol;

	for (int i = 0; data && gelf_getsym(data, i, &symbol); i++) {
		int type = GELF_ST_TYPE(symbol.st_info);
		if (symbol.st_shndx == SHN_UNDEF || (type != STT_FUNC && type != STT_GNU_IFUNC))
			continue;
		const char *name = elf_strptr(image->elf, header->sh_link, symbol.st_name);
		Function function = { symbol.st_value, symbol.st_value + symbol.st_size, name,
				      .is_selector = type == STT_GNU_IFUNC };
		if (name && *name && !is_old_version(versions, i, name))
			g_array_append_val(all, function);
	}
}

static void add_symbols(GArray *all, const Image *image)
{
	GElf_Shdr header;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(image->elf, section));)
		if (gelf_getshdr(section, &header) &&
		    (header.sh_type == SHT_SYMTAB || header.sh_type == SHT_DYNSYM))
			add_table(all, image, section, &header);
}

// A runtime's table has the names that profiles show, so it replaces the symbols of its functions.
static void add_code_table(GArray *all, const CodeTable *table)
{
	Function function = { .table = table };
	uint64_t first = 0, last = 0, unused;
	guint kept = 0;

	table->ops->function(table->data, 0, &first, &unused);
	table->ops->function(table->data, table->function_count - 1, &unused, &last);
	array_each(const Function, known, all)
		if (known->start < first || known->start >= last)
			g_array_index(all, Function, kept++) = *known;
	g_array_set_size(all, kept);
	for (uint64_t i = 0; i < table->function_count; i++) {
		function.symbol = table->ops->function(table->data, i, &function.start,
						       &function.end);
		if (function.symbol && *function.symbol)
			g_array_append_val(all, function);
	}
}

// Of aliases, the last is the longest.
static int by_start(const void *left, const void *right)
{
	const Function *a = left, *b = right;
	return COMPARE(a->start, b->start) ?: COMPARE(a->end, b->end);
}

Functions *functions_new(Object *object)
{
	Functions functions = { object, object_cfi(object), array_new(Function) };
	const Image *images[SYMBOL_IMAGES];

	object_symbol_images(object, images);
	for (size_t i = 0; i < SYMBOL_IMAGES; i++)
		if (images[i])
			add_symbols(functions.all, images[i]);
	if (object_code_table(object)->ops)
		add_code_table(functions.all, object_code_table(object));
	g_array_sort(functions.all, by_start);
	return g_memdup2(&functions, sizeof(functions));
}

void functions_free(Functions *functions)
{
	g_array_unref(functions->all);
	g_free(functions);
}

static bool starts_at(Cfi *cfi, uint64_t address, uint64_t start)
{
	uint64_t found;
	return cfi_function_start(cfi, address, &found) && found == start;
}

// libdw does not tell where an entry of the unwind table ends, but it tells what the entry covers.
static bool from_unwind_table(Cfi *cfi, uint64_t address, Function *function)
{
	uint64_t start, last = address;

	if (!cfi_function_start(cfi, address, &start))
		return false;
	for (uint64_t step = 1 << 24; step; step /= 2)
		if (starts_at(cfi, last + step, start))
			last += step;
	*function = (Function){ start, last + 1 };
	return true;
}

bool functions_at(const Functions *functions, uint64_t address, Function *function)
{
	size_t after = count_up_to(functions->all, offsetof(Function, start), address);
	const Function *before = after ? &g_array_index(functions->all, Function, after - 1) : NULL;

	if (!before || address >= before->end)
		return from_unwind_table(functions->cfi, address, function);
	*function = *before;
	return true;
}

bool function_is_cold(const Function *function)
{
	return function->symbol && !function->table && g_str_has_suffix(function->symbol, ".cold");
}

// Static functions in different files can have the same name.
bool functions_cold_part(const Functions *functions, const Function *function, Function *part)
{
	g_autofree char *name = g_strconcat(function->symbol ?: "", ".cold", NULL);

	*part = (Function){};
	array_each(const Function, other, functions->all) {
		if (other->start != function->start && !g_strcmp0(other->symbol, function->symbol))
			return false;
		if (!strcmp(other->symbol, name))
			*part = *other;
	}
	return part->end > part->start && function_is_cold(part);
}

Match functions_find(const Functions *functions, const Pattern *pattern, GArray *found)
{
	Match best = MATCH_NONE;

	array_each(const Function, function, functions->all) {
		Match match = function_is_cold(function) ? MATCH_NONE :
							   pattern_match(pattern, function->symbol);
		if (!match || match < best)
			continue;
		if (match > best)
			g_array_set_size(found, 0);
		best = match;
		Function *last = found->len ? &g_array_index(found, Function, found->len - 1) :
					      NULL;
		if (last && last->start == function->start)
			last->is_selector |= function->is_selector;
		else
			g_array_append_val(found, *function);
	}
	return best;
}

typedef struct {
	const Functions *functions;
	const Pattern *pattern;
	GArray *found;
	GHashTable *seen; // ID(start)
} Search;

static void visit_inlined(void *context, const char *name, uint64_t host_address)
{
	Search *search = context;
	Function host;

	if (pattern_match(search->pattern, name) >= MATCH_SCOPED &&
	    functions_at(search->functions, host_address, &host) &&
	    g_hash_table_add(search->seen, ID(host.start)))
		g_array_append_val(search->found, host);
}

void functions_find_hosts(const Functions *functions, const Pattern *pattern, GArray *found)
{
	g_autoptr(GHashTable) seen = idmap_new(NULL);
	Search search = { functions, pattern, found, seen };
	int64_t deadline_ns = monotonic_ns() + INLINE_SEARCH_NS;
	Lines *lines = object_lines(functions->object);

	if (lines)
		lines_each_inlined(lines, visit_inlined, &search, deadline_ns);
}
