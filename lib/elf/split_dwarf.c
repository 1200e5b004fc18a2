#include "elf/split_dwarf.h"

#include "elf/dwp_index.h"

#include <dwarf.h>

// Where a list's offsets begin in .debug_rnglists.dwo.
#define LISTS_HEADER_BYTES 12

enum { INFO, ABBREVIATIONS, STRINGS, STRING_OFFSETS, ADDRESSES, PARTS };

struct SplitUnit {
	Image *view; // its sections are the parts
	Dwarf *dwarf;
	Dwarf_Die root;
	Dwarf_Half version;
	Dwarf_Addr base; // which ranges are counted from
	Bytes addresses, lists;
};

const char *split_file_name(Dwarf_Die *unit)
{
	Dwarf_Attribute attribute;

	return dwarf_formstring(dwarf_attr(unit, DW_AT_dwo_name, &attribute) ?:
					dwarf_attr(unit, DW_AT_GNU_dwo_name, &attribute));
}

bool split_is_package(const Image *file)
{
	GElf_Shdr header;
	return image_section(file, ".debug_cu_index", &header);
}

static uint64_t number_of(Dwarf_Die *die, int name)
{
	Dwarf_Attribute attribute;
	Dwarf_Word number;

	return dwarf_formudata(dwarf_attr(die, name, &attribute), &number) ? 0 : number;
}

// What a skeleton and its split unit have in common. Before DWARF 5 it is an attribute.
static uint64_t id_of(Dwarf_Die *unit)
{
	uint64_t id = 0;

	dwarf_cu_info(unit->cu, NULL, NULL, NULL, NULL, &id, NULL, NULL);
	return number_of(unit, DW_AT_GNU_dwo_id) ?: id;
}

static void close_view(SplitUnit *unit)
{
	g_clear_pointer(&unit->dwarf, dwarf_end);
	g_clear_pointer(&unit->view, image_free);
}

static bool open_view(SplitUnit *unit, const Bytes parts[PARTS], uint64_t id)
{
	static const char *const names[PARTS] = { ".debug_info", ".debug_abbrev", ".debug_str",
						  ".debug_str_offsets", ".debug_addr" };
	Dwarf_CU *each = NULL;

	unit->view = image_of_sections(names, parts, PARTS);
	unit->dwarf = unit->view ? image_dwarf(unit->view) : NULL;
	while (unit->dwarf &&
	       !dwarf_get_units(unit->dwarf, each, &each, &unit->version, NULL, &unit->root, NULL))
		if (dwarf_tag(&unit->root) == DW_TAG_compile_unit && id_of(&unit->root) == id)
			return true;
	close_view(unit);
	return false;
}

// gcc gives each type unit a section of the same name.
static bool open_in_object(SplitUnit *unit, const Image *file, Bytes parts[PARTS], uint64_t id)
{
	for (Elf_Scn *section = NULL;
	     (section = image_next_section(file, ".debug_info.dwo", section));) {
		parts[INFO] = image_section_bytes(file, section);
		if (open_view(unit, parts, id))
			return true;
	}
	return false;
}

static bool open_in_package(SplitUnit *unit, const Image *file, Bytes parts[PARTS], uint64_t id)
{
	DwpRow row;

	if (!dwp_find(image_debug_bytes(file, ".debug_cu_index"), id, &row))
		return false;
	parts[INFO] = dwp_part(&row, DWP_INFO, image_debug_bytes(file, ".debug_info.dwo"));
	parts[ABBREVIATIONS] = dwp_part(&row, DWP_ABBREVIATIONS, parts[ABBREVIATIONS]);
	parts[STRING_OFFSETS] = dwp_part(&row, DWP_STRING_OFFSETS, parts[STRING_OFFSETS]);
	unit->lists = dwp_part(&row, DWP_RANGE_LISTS, unit->lists);
	return open_view(unit, parts, id);
}

SplitUnit *split_unit_new(const Image *binary, Dwarf_Die *skeleton, const Image *file)
{
	uint64_t addresses_at = number_of(skeleton, DW_AT_addr_base) ?:
					number_of(skeleton, DW_AT_GNU_addr_base);
	SplitUnit unit = {
		.addresses = bytes_from(image_debug_bytes(binary, ".debug_addr"), addresses_at),
		.lists = image_debug_bytes(file, ".debug_rnglists.dwo"),
	};
	Bytes parts[PARTS] = {
		[ABBREVIATIONS] = image_debug_bytes(file, ".debug_abbrev.dwo"),
		[STRINGS] = image_debug_bytes(file, ".debug_str.dwo"),
		[STRING_OFFSETS] = image_debug_bytes(file, ".debug_str_offsets.dwo"),
		[ADDRESSES] = unit.addresses,
	};

	if (!(split_is_package(file) ? open_in_package : open_in_object)(&unit, file, parts,
									 id_of(skeleton)))
		return NULL;
	if (unit.version < 5)
		unit.lists = bytes_from(image_debug_bytes(binary, ".debug_ranges"),
					number_of(skeleton, DW_AT_GNU_ranges_base));
	dwarf_lowpc(skeleton, &unit.base);
	return g_memdup2(&unit, sizeof(unit));
}

void split_unit_free(SplitUnit *unit)
{
	close_view(unit);
	g_free(unit);
}

Dwarf_Die *split_unit_root(SplitUnit *unit)
{
	return &unit->root;
}

static uint64_t take_leb128(Bytes *bytes)
{
	uint64_t value = 0;

	for (int shift = 0, byte = 0x80; byte & 0x80 && shift < 64; shift += 7) {
		byte = bytes_take(bytes);
		value |= (uint64_t)(byte & 0x7f) << shift;
	}
	return value;
}

static uint64_t take_word(Bytes *bytes)
{
	uint64_t word = bytes_u64(*bytes, 0);

	*bytes = bytes_from(*bytes, 8);
	return word;
}

static uint64_t take_indexed(const SplitUnit *unit, Bytes *bytes)
{
	return bytes_u64(unit->addresses, 8 * take_leb128(bytes));
}

static void add_range(GArray *ranges, uint64_t start, uint64_t end)
{
	g_array_append_vals(ranges, &(CodeRange){ start, end }, 1);
}

static void read_list_4(const SplitUnit *unit, Bytes list, GArray *ranges)
{
	for (uint64_t base = unit->base; list.size;) {
		uint64_t start = take_word(&list), end = take_word(&list);
		if (!start && !end)
			return;
		if (start == UINT64_MAX)
			base = end;
		else
			add_range(ranges, base + start, base + end);
	}
}

// A split file has no relocations, so none of the entries that hold an address itself.
static void read_list_5(const SplitUnit *unit, Bytes list, GArray *ranges)
{
	for (uint64_t base = unit->base, start;;) {
		switch (bytes_take(&list)) {
		case DW_RLE_base_addressx:
			base = take_indexed(unit, &list);
			break;
		case DW_RLE_startx_endx:
			start = take_indexed(unit, &list);
			add_range(ranges, start, take_indexed(unit, &list));
			break;
		case DW_RLE_startx_length:
			start = take_indexed(unit, &list);
			add_range(ranges, start, start + take_leb128(&list));
			break;
		case DW_RLE_offset_pair:
			start = base + take_leb128(&list);
			add_range(ranges, start, base + take_leb128(&list));
			break;
		default:
			return;
		}
	}
}

// libdw has checked that the attribute lies within its unit, but not that its whole value does.
static Bytes list_of(const SplitUnit *unit, const Dwarf_Attribute *attribute)
{
	Bytes info = image_debug_bytes(unit->view, ".debug_info");
	Bytes value = bytes_from(info, attribute->valp - info.data);
	Bytes offsets = bytes_from(unit->lists, LISTS_HEADER_BYTES);

	return attribute->form == DW_FORM_rnglistx ?
		       bytes_from(offsets, bytes_u32(offsets, 4 * take_leb128(&value))) :
		       bytes_from(unit->lists, bytes_u32(value, 0));
}

void split_unit_ranges(const SplitUnit *unit, Dwarf_Die *die, GArray *ranges)
{
	Dwarf_Attribute attribute;
	Dwarf_Addr start, end;

	if (dwarf_attr(die, DW_AT_ranges, &attribute))
		(unit->version < 5 ? read_list_4 : read_list_5)(unit, list_of(unit, &attribute),
								ranges);
	else if (!dwarf_lowpc(die, &start) && !dwarf_highpc(die, &end))
		add_range(ranges, start, end);
}
