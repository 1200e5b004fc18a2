#include "runtime/cpython/line_table.h"

#include "runtime/code_objects.h"

static void add_row(GArray *rows, LineRow row)
{
	LineRow *last = rows->len ? &g_array_index(rows, LineRow, rows->len - 1) : NULL;

	if (last && last->line == row.line)
		last->end = row.end;
	else if (row.end > (last ? last->end : 0))
		g_array_append_val(rows, row);
}

// Pairs of a length in bytes and a change of line.
static void read_3_10(Bytes table, uint32_t line, GArray *rows)
{
	enum { NO_LINE = -128 };

	for (uint32_t end = 0; table.size >= 2;) {
		end += bytes_take(&table);
		int change = (int)(bytes_take(&table) ^ 0x80) - 0x80;
		line += change == NO_LINE ? 0 : change;
		add_row(rows, (LineRow){ (end + 1) / 2, change == NO_LINE ? 0 : line });
	}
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
static void read_since_3_11(Bytes table, uint32_t line, GArray *rows)
{
	enum { ONE_LINE = 10, NO_COLUMNS = 13, LONG = 14, NO_LINE = 15 };

	for (uint32_t end = 0; table.size;) {
		uint8_t head = bytes_take(&table);
		int kind = head >> 3 & 15;
		if (!(head & 0x80))
			continue;
		if (kind == NO_COLUMNS || kind == LONG)
			line += take_signed(&table);
		else if (kind >= ONE_LINE && kind < NO_COLUMNS)
			line += kind - ONE_LINE;
		end += 2 * ((head & 7) + 1);
		add_row(rows, (LineRow){ end, kind == NO_LINE ? 0 : line });
	}
}

GArray *python_line_rows(uint32_t minor, Bytes table, uint32_t first_line)
{
	GArray *rows = array_new(LineRow);

	(minor == 10 ? read_3_10 : read_since_3_11)(table, first_line, rows);
	return rows;
}
