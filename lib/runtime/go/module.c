#include "runtime/go/module.h"

// More than the whole record, which has about 70 words.
#define MODULE_BYTES 1024
#define MAX_HEADER_BYTES 128

static Bytes bytes_at(const Image *image, uint64_t address)
{
	Bytes bytes = {};

	bytes.data = image_bytes(image, address, &bytes.size);
	return bytes.data ? bytes : (Bytes){};
}

// The record starts with the addresses of the table and of its names.
static bool find_table(const Image *image, Bytes module, GoTable *table)
{
	uint64_t address = bytes_u64(module, 0), names = bytes_u64(module, 8);

	return names > address && names - address <= MAX_HEADER_BYTES &&
	       gotab_parse(bytes_at(image, address), table) &&
	       table->names.data == bytes_at(image, names).data;
}

// minpc and maxpc are as far apart as the first function's start and the last one's end. The
// runtime refuses to start otherwise.
static bool find_text(const Image *image, Bytes module, GoTable *table)
{
	uint64_t first, last, unused;

	table->text = 0;
	gotab_function(table, 0, &first, &unused);
	gotab_function(table, table->function_count - 1, &unused, &last);
	for (size_t at = 0; at < MODULE_BYTES; at += 8) {
		uint64_t lowest = bytes_u64(module, at), highest = bytes_u64(module, at + 8);
		if (lowest && highest - lowest == last - first && bytes_at(image, lowest).size) {
			table->text = lowest - first;
			return true;
		}
	}
	return false;
}

// gofunc is the address from which the functions' trees of inlined calls make sense.
static bool find_function_data(const Image *image, Bytes module, GoTable *table)
{
	for (size_t at = 0; at < MODULE_BYTES; at += 8) {
		table->function_data = bytes_at(image, bytes_u64(module, at));
		if (table->function_data.size && gotab_has_sound_trees(table))
			return true;
	}
	table->function_data = (Bytes){};
	return false;
}

static bool search_section(const Image *image, const char *name, GoTable *table)
{
	size_t size = 0;
	g_autofree uint8_t *data = image_relocated_section(image, name, &size);

	for (size_t at = 0; at < size; at += 8) {
		Bytes module = { data + at, size - at };
		if (find_table(image, module, table) && find_text(image, module, table)) {
			find_function_data(image, module, table);
			return true;
		}
	}
	return false;
}

// Not by the table's own section, which an external linker can merge into another.
bool go_module_find(const Image *image, GoTable *table, const char **shortfall)
{
	bool found = search_section(image, ".go.module", table) ||
		     search_section(image, ".noptrdata", table);
	GElf_Shdr header;

	if (found && !table->function_data.size)
		*shortfall = "dwell cannot find them in the tables of its version of Go";
	if (!found && image_section(image, ".go.buildinfo", &header))
		*shortfall = "dwell cannot read the tables of its version of Go";
	return found;
}
