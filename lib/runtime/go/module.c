#include "runtime/go/module.h"

#include "runtime/go/gotab.h"

// More than the whole record, which has about 70 words.
#define MODULE_BYTES 1024
#define MAX_HEADER_BYTES 128

// The record starts with the addresses of the table and of its names.
static bool find_table(const Image *image, Bytes module, GoTable *table)
{
	uint64_t address = bytes_u64(module, 0), names = bytes_u64(module, 8);

	return names > address && names - address <= MAX_HEADER_BYTES &&
	       gotab_parse(image_rest(image, address), table) &&
	       table->names.data == image_rest(image, names).data;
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
		if (lowest && highest - lowest == last - first && image_rest(image, lowest).size) {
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
		table->function_data = image_rest(image, bytes_u64(module, at));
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
CodeTable go_module_open(const Image *image)
{
	static const CodeTableOps ops = { gotab_covers, gotab_rule, gotab_rule_extent, gotab_places,
					  gotab_function };
	GElf_Shdr header;
	GoTable table;

	if (search_section(image, ".go.module", &table) ||
	    search_section(image, ".noptrdata", &table))
		return (CodeTable){
			&ops, g_memdup2(&table, sizeof(table)), table.function_count,
			table.function_data.size ?
				NULL :
				"dwell cannot find them in the tables of its version of Go",
			.moves_stacks = true
		};
	if (image_section(image, ".go.buildinfo", &header))
		return (CodeTable){ .shortfall =
					    "dwell cannot read the tables of its version of Go",
				    .moves_stacks = true };
	return (CodeTable){ .moves_stacks = image_section(image, ".gopclntab", &header) };
}
