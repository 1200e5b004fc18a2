#include "elf/dwp_index.h"

#define MAX_COLUMNS 16

enum { COLUMNS_AT = 4, UNITS_AT = 8, SLOTS_AT = 12, IDS_AT = 16 };

// Counted from 1; 0 if there is none.
static uint64_t find_row_number(Bytes ids, uint64_t slots, uint64_t id)
{
	uint64_t mask = slots - 1, step = (id >> 32 & mask) | 1;

	for (uint64_t i = 0, slot = id & mask; i < slots; i++, slot = (slot + step) & mask) {
		uint32_t number = bytes_u32(ids, 8 * slots + 4 * slot);
		if (!number || bytes_u64(ids, 8 * slot) == id)
			return number;
	}
	return 0;
}

bool dwp_find(Bytes index, uint64_t id, DwpRow *row)
{
	uint64_t columns = bytes_u32(index, COLUMNS_AT), units = bytes_u32(index, UNITS_AT);
	uint64_t slots = bytes_u32(index, SLOTS_AT);
	uint64_t number = find_row_number(bytes_from(index, IDS_AT), slots, id);
	// A row of section numbers, each unit's row of offsets, and then each one's row of sizes.
	Bytes rows = bytes_from(index, IDS_AT + 12 * slots);

	if (!number || number > units || columns > MAX_COLUMNS)
		return false;
	*row = (DwpRow){ columns, rows, bytes_from(rows, 4 * columns * number),
			 bytes_from(rows, 4 * columns * (units + number)) };
	return true;
}

Bytes dwp_part(const DwpRow *row, DwpSection section, Bytes whole)
{
	for (uint64_t at = 0; at < 4 * row->columns; at += 4) {
		Bytes rest = bytes_from(whole, bytes_u32(row->offsets, at));
		if (bytes_u32(row->sections, at) == section &&
		    bytes_u32(row->sizes, at) <= rest.size)
			return (Bytes){ rest.data, bytes_u32(row->sizes, at) };
	}
	return (Bytes){};
}
