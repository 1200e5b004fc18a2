#include "runtime/cpython/line_table.h"

// Pairs of a length in bytes and a change of line.
static uint32_t line_in_3_10(Bytes table, uint32_t line, int64_t offset)
{
	enum { NO_LINE = -128 };

	while (table.size >= 2) {
		offset -= bytes_take(&table);
		int change = (int)(bytes_take(&table) ^ 0x80) - 0x80;
		line += change == NO_LINE ? 0 : change;
		if (offset < 0)
			return change == NO_LINE ? 0 : line;
	}
	return 0;
}

static uint32_t take_signed(Bytes *bytes)
{
	uint32_t value = 0;

	for (int shift = 0, byte = 0x40; byte & 0x40 && shift < 30; shift += 6) {
		byte = bytes_take(bytes);
		value |= (uint32_t)(byte & 0x3f) << shift;
	}
	return value & 1 ? -(value >> 1) : value >> 1;
}

// Each entry starts with a byte that has its top bit set, a kind, and a length in instructions.
static uint32_t line_since_3_11(Bytes table, uint32_t line, int64_t offset)
{
	enum { ONE_LINE = 10, NO_COLUMNS = 13, LONG = 14, NO_LINE = 15 };

	while (table.size) {
		uint8_t head = bytes_take(&table);
		int kind = head >> 3 & 15;
		if (!(head & 0x80))
			continue;
		if (kind == NO_COLUMNS || kind == LONG)
			line += take_signed(&table);
		else if (kind >= ONE_LINE && kind < NO_COLUMNS)
			line += kind - ONE_LINE;
		offset -= 2 * ((head & 7) + 1);
		if (offset < 0)
			return kind == NO_LINE ? 0 : line;
	}
	return 0;
}

uint32_t python_line(int minor, Bytes table, uint32_t first_line, int64_t offset)
{
	if (offset < 0) // It has not started yet.
		return first_line;
	return (minor == 10 ? line_in_3_10 : line_since_3_11)(table, first_line, offset);
}
