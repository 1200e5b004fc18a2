#include "elf/object.h"

#include "base/intern.h"
#include "elf/demangle.h"
#include "elf/merged_functions.h"
#include "elf/scan.h"
#include "elf/stubs.h"
#include "elf/symtab.h"

#include <elfutils/libdwelf.h>
#include <lzma.h>
#include <string.h>
#include <zlib.h>

#define MAX_MINI_DEBUG_BYTES (64u << 20)
#define ASK_TABLE(object, op, ...) \
	((object)->table.ops && (object)->table.ops->op((object)->table.data, __VA_ARGS__))

struct Object {
	Image *image, *debug, *supplement, *mini;
	bool use_dwarf;
	Cfi *cfi;
	CodeTable table;
	GHashTable *merged; // ID(a symbol's address) to its merged_names(), which may be NULL
	Symtab *symtab;	    // built on first use
	Lines *lines;
	bool tried_lines;
	char *supplement_id;
};

static void free_merged(void *names)
{
	if (names)
		g_ptr_array_unref(names);
}

Object *object_open(int fd, bool use_dwarf, OpenCodeTable *open_table, GError **err)
{
	Image *image = image_open(fd, err);
	if (!image)
		return NULL;
	Object object = { .image = image, .use_dwarf = use_dwarf, .table = open_table(image) };
	object.cfi = cfi_new(image, !object.table.moves_stacks);
	object.merged = idmap_new(free_merged);
	return g_memdup2(&object, sizeof(object));
}

void object_free(Object *object)
{
	g_clear_pointer(&object->lines, lines_free);
	g_clear_pointer(&object->symtab, symtab_free);
	g_hash_table_unref(object->merged);
	cfi_free(object->cfi);
	g_free(object->table.data);
	g_clear_pointer(&object->mini, image_free);
	g_clear_pointer(&object->supplement, image_free);
	g_clear_pointer(&object->debug, image_free);
	image_free(object->image);
	g_free(object->supplement_id);
	g_free(object);
}

const char *object_build_id(const Object *object)
{
	return object->image->build_id;
}

const Image *object_image(const Object *object)
{
	return object->image;
}

Cfi *object_cfi(const Object *object)
{
	return object->cfi;
}

const CodeTable *object_code_table(const Object *object)
{
	return &object->table;
}

Lines *object_lines(Object *object)
{
	if (!object->tried_lines && object->use_dwarf)
		object->lines = lines_new(object->debug ?: object->image);
	object->tried_lines = true;
	return object->lines;
}

void object_release_pages(const Object *object)
{
	const Image *files[] = { object->image, object->debug, object->supplement };

	for (size_t i = 0; i < G_N_ELEMENTS(files); i++)
		if (files[i])
			image_release_pages(files[i]);
}

static bool wants_debug(const Object *object)
{
	GElf_Shdr header;
	return !object->debug && !image_section(object->image, ".debug_info", &header) &&
	       !image_section(object->image, ".zdebug_info", &header);
}

WantedFile object_wanted(Object *object)
{
	GElf_Word crc;
	const char *path;

	if (wants_debug(object))
		return (WantedFile){ object->image->build_id,
				     dwelf_elf_gnu_debuglink(object->image->elf, &crc) ?: "" };
	g_clear_pointer(&object->supplement_id, g_free);
	if (!object->supplement && object_lines(object) &&
	    lines_wanted_supplement(object->lines, &object->supplement_id, &path))
		return (WantedFile){ object->supplement_id, path };
	return (WantedFile){ "", "" };
}

static bool has_linked_checksum(const Image *image, const Image *debug)
{
	GElf_Word crc;
	size_t size = 0;
	const char *bytes = elf_rawfile(debug->elf, &size);

	return bytes && dwelf_elf_gnu_debuglink(image->elf, &crc) &&
	       crc32_z(0, (const Bytef *)bytes, size) == crc;
}

bool object_add_debug(Object *object, int fd, GError **err)
{
	g_autoptr(Image) file = image_open(fd, err);
	if (!file)
		return false;

	WantedFile wanted = object_wanted(object);
	if (*wanted.build_id ? strcmp(wanted.build_id, file->build_id) != 0 :
			       !wants_debug(object) || !has_linked_checksum(object->image, file))
		return fail(err, ERROR_FAILED, "it is from another build");
	if (wants_debug(object)) {
		object->debug = g_steal_pointer(&file);
		object->tried_lines = false;
		g_hash_table_remove_all(object->merged);
		g_clear_pointer(&object->symtab, symtab_free);
	} else {
		object->supplement = g_steal_pointer(&file);
		lines_set_supplement(object->lines, object->supplement);
	}
	return true;
}

// Code that a runtime's table covers needs no DWARF, which takes long to read.
static Units *units_for(Object *object, uint64_t offset, uint64_t *address)
{
	if (!image_address(object->image, offset, address) || ASK_TABLE(object, covers, *address) ||
	    !object_lines(object))
		return NULL;
	return lines_units(object->lines);
}

bool object_misses_split(Object *object, uint64_t offset, const char **directory, const char **name)
{
	uint64_t address;
	Units *units = units_for(object, offset, &address);

	return units && units_miss_file(units, address, directory, name);
}

bool object_add_split(Object *object, uint64_t offset, int fd, GError **err)
{
	g_autoptr(Image) file = image_open(fd, err);
	uint64_t address;
	Units *units = units_for(object, offset, &address);

	return file && ((units && units_add_file(units, address, g_steal_pointer(&file))) ||
			fail(err, ERROR_FAILED, "it is from another build"));
}

bool object_rule(Object *object, uint64_t offset, Rule *rule)
{
	uint64_t address;
	return image_address(object->image, offset, &address) &&
	       (ASK_TABLE(object, rule, address, rule) || cfi_rule(object->cfi, address, rule));
}

void object_rule_extent(Object *object, uint64_t offset, uint64_t *start, uint64_t *end)
{
	uint64_t address = 0;
	bool is_code = image_address(object->image, offset, &address);

	*start = address;
	*end = address + 1;
	if (is_code && !ASK_TABLE(object, rule_extent, address, start, end))
		cfi_rule_extent(object->cfi, address, start, end);
	*start += offset - address;
	*end += offset - address;
}

// A runtime may make up calls, and so does the kernel for a signal's handler.
Landing object_landing(Object *object, uint64_t offset)
{
	uint64_t address;
	Rule rule;

	if (object->image->header.e_machine != NATIVE_MACHINE ||
	    !image_address(object->image, offset, &address) || ASK_TABLE(object, covers, address) ||
	    (cfi_rule(object->cfi, address - 1, &rule) && rule.flags & RULE_SIGNAL))
		return LANDING_AFTER_CALL;
	return scan_landing(object->image, address);
}

// MiniDebugInfo: the symbols that .dynsym lacks, in an ELF file compressed with xz.
static Image *open_mini_debug(const Image *image)
{
	GElf_Shdr header;
	Elf_Data *data = elf_rawdata(image_section(image, ".gnu_debugdata", &header), NULL);
	if (!data || !data->d_buf)
		return NULL;

	// Pages that stay untouched cost nothing.
	g_autofree uint8_t *plain = g_malloc(MAX_MINI_DEBUG_BYTES);
	uint64_t memory_limit = 4ULL * MAX_MINI_DEBUG_BYTES;
	size_t used = 0, size = 0;
	if (lzma_stream_buffer_decode(&memory_limit, 0, NULL, data->d_buf, &used, data->d_size,
				      plain, &size, MAX_MINI_DEBUG_BYTES) != LZMA_OK)
		return NULL;
	return image_from_memory(g_memdup2(plain, size), size, NULL);
}

void object_symbol_images(Object *object, const Image *images[SYMBOL_IMAGES])
{
	if (!object->mini)
		object->mini = open_mini_debug(object->image);
	images[0] = object->image;
	images[1] = object->debug;
	images[2] = object->mini;
}

static const Symtab *get_symtab(Object *object)
{
	const Image *images[SYMBOL_IMAGES];

	if (object->symtab)
		return object->symtab;
	object_symbol_images(object, images);
	object->symtab = symtab_new();
	for (size_t i = 0; i < G_N_ELEMENTS(images); i++)
		if (images[i])
			symtab_add(object->symtab, images[i]);
	return object->symtab;
}

// Borrowed; NULL unless several functions have their code at address.
static const GPtrArray *merged_at(Object *object, uint64_t address)
{
	const Symbol *symbol = symtab_find(get_symtab(object), address, address);

	if (symbol && !g_hash_table_contains(object->merged, ID(symbol->address)))
		g_hash_table_insert(object->merged, ID(symbol->address),
				    merged_names(object->image, object->symtab,
						 object_lines(object), symbol));
	return symbol ? g_hash_table_lookup(object->merged, ID(symbol->address)) : NULL;
}

static char *symbol_name(Object *object, uint64_t address, uint64_t function_start)
{
	g_autofree char *stub = stub_name(object->image, address);
	const Symbol *symbol = symtab_find(get_symtab(object), address, function_start);

	return stub ? demangle(stub) : symbol ? demangle(symbol->name) : NULL;
}

static void rename_place(SourcePlace *place, char *name)
{
	g_free(place->function);
	place->function = name;
}

Enclosing object_places(Object *object, uint64_t offset, GArray *places)
{
	Enclosing enclosing = { offset };
	uint64_t address, start;

	if (!image_address(object->image, offset, &address)) {
		g_array_set_size(places, 1);
		return enclosing;
	}
	if (ASK_TABLE(object, places, address, places))
		return enclosing;
	if (object_lines(object))
		lines_find(object->lines, address, places);
	g_array_set_size(places, MAX(places->len, 1));

	if (!cfi_function_start(object->cfi, address, &start))
		start = address;
	// The symbol wins: it has the scope of a C++ function that DWARF may name bare.
	const GPtrArray *merged = merged_at(object, address);
	char *name = merged ? merged_label(merged) : symbol_name(object, address, start);
	if (name)
		rename_place(&g_array_index(places, SourcePlace, 0), name);
	image_offset(object->image, start, &enclosing.start);
	enclosing.is_merged = merged;
	return enclosing;
}

// A caller that is merged itself has the call sites of only one of its functions.
static const char *called_name(Object *object, const GPtrArray *merged, uint64_t caller_offset)
{
	uint64_t caller;

	if (!image_address(object->image, caller_offset, &caller) || merged_at(object, caller))
		return NULL;
	g_autofree char *callee = lines_callee(object->lines, caller);
	return callee ? merged_choose(merged, callee) : NULL;
}

bool object_called_places(Object *object, uint64_t offset, uint64_t caller_offset, GArray *places)
{
	uint64_t address;
	const GPtrArray *merged = units_for(object, offset, &address) ? merged_at(object, address) :
									NULL;
	const char *name = merged ? called_name(object, merged, caller_offset) : NULL;
	if (!name)
		return false;

	// DWARF describes the code as one of the functions, and a linker mixes up their lines.
	lines_find(object->lines, address, places);
	const char *described = places->len ? g_array_index(places, SourcePlace, 0).function : NULL;
	if (!described || merged_choose(merged, described) != name)
		g_array_set_size(places, 0);
	g_array_set_size(places, MAX(places->len, 1));
	if (linker_can_merge(object->image))
		g_array_index(places, SourcePlace, places->len - 1).line = 0;
	rename_place(&g_array_index(places, SourcePlace, 0), g_strdup(name));
	return true;
}
