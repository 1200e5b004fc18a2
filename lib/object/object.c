#include "object/object.h"

#include "object/cfi.h"
#include "object/demangle.h"
#include "object/stubs.h"
#include "object/symtab.h"
#include "runtime/detect.h"

#include <elfutils/libdwelf.h>
#include <lzma.h>
#include <string.h>
#include <zlib.h>

#define MAX_MINI_DEBUG_BYTES (64u << 20)

struct Object {
	Image *image, *debug, *supplement, *mini;
	bool use_dwarf;
	Cfi *cfi;
	bool is_go;
	GoTable go;
	Symtab *symtab; // built on first use
	Lines *lines;
	bool tried_lines;
	char *supplement_id;
};

Object *object_open(int fd, bool use_dwarf, GError **err)
{
	Image *image = image_open(fd, err);
	if (!image)
		return NULL;
	Object object = { .image = image, .use_dwarf = use_dwarf, .cfi = cfi_new(image) };
	object.is_go = detect_go(image, &object.go);
	return g_memdup2(&object, sizeof(object));
}

void object_free(Object *object)
{
	g_clear_pointer(&object->lines, lines_free);
	g_clear_pointer(&object->symtab, symtab_free);
	cfi_free(object->cfi);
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

Lines *object_lines(Object *object)
{
	if (!object->tried_lines && object->use_dwarf)
		object->lines = lines_new(object->debug ?: object->image);
	object->tried_lines = true;
	return object->lines;
}

static bool wants_debug(const Object *object)
{
	GElf_Shdr header;
	return !object->debug && !image_section(object->image, ".debug_info", &header) &&
	       !image_section(object->image, ".zdebug_info", &header);
}

Wanted object_wanted(Object *object)
{
	GElf_Word crc;
	const char *path;

	if (wants_debug(object))
		return (Wanted){ object->image->build_id,
				 dwelf_elf_gnu_debuglink(object->image->elf, &crc) ?: "" };
	g_clear_pointer(&object->supplement_id, g_free);
	if (!object->supplement && object_lines(object) &&
	    lines_wanted_supplement(object->lines, &object->supplement_id, &path))
		return (Wanted){ object->supplement_id, path };
	return (Wanted){ "", "" };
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

	Wanted wanted = object_wanted(object);
	if (*wanted.build_id ? strcmp(wanted.build_id, file->build_id) != 0 :
			       !wants_debug(object) || !has_linked_checksum(object->image, file))
		return fail(err, ERROR_FAILED, "it is from another build");
	if (wants_debug(object)) {
		object->debug = g_steal_pointer(&file);
		object->tried_lines = false;
		g_clear_pointer(&object->symtab, symtab_free);
	} else {
		object->supplement = g_steal_pointer(&file);
		lines_set_supplement(object->lines, object->supplement);
	}
	return true;
}

bool object_rule(Object *object, uint64_t offset, Rule *rule)
{
	uint64_t address;
	return image_address(object->image, offset, &address) &&
	       ((object->is_go && gotab_rule(&object->go, address, rule)) ||
		cfi_rule(object->cfi, address, rule));
}

void object_rule_extent(Object *object, uint64_t offset, uint64_t *start, uint64_t *end)
{
	uint64_t address = 0;
	bool is_code = image_address(object->image, offset, &address);

	*start = address;
	*end = address + 1;
	if (is_code && !(object->is_go && gotab_rule_extent(&object->go, address, start, end)))
		cfi_rule_extent(object->cfi, address, start, end);
	*start += offset - address;
	*end += offset - address;
}

bool object_python(const Object *object, uint64_t code_offset, struct python_layout *layout)
{
	return detect_python(object->image, code_offset, layout);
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

static char *symbol_name(Object *object, uint64_t address, uint64_t function_start)
{
	g_autofree char *stub = stub_name(object->image, address);
	const Symbol *symbol = symtab_find(get_symtab(object), address, function_start);

	return stub ? demangle(stub) : symbol ? demangle(symbol->name) : NULL;
}

uint64_t object_places(Object *object, uint64_t offset, GArray *places)
{
	guint first = places->len;
	uint64_t address, start;

	if (!image_address(object->image, offset, &address)) {
		g_array_set_size(places, first + 1);
		return offset;
	}
	if (object->is_go && gotab_places(&object->go, address, places))
		return offset;
	if (object_lines(object))
		lines_find(object->lines, address, places);
	g_array_set_size(places, MAX(places->len, first + 1));

	if (!cfi_function_start(object->cfi, address, &start))
		start = address;
	// The symbol wins: it has the scope of a C++ function that DWARF may name bare.
	char *name = symbol_name(object, address, start);
	Place *outermost = &g_array_index(places, Place, first);
	if (name) {
		g_free(outermost->function);
		outermost->function = name;
	}
	image_offset(object->image, start, &offset);
	return offset;
}
