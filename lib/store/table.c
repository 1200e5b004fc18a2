#include "store/table.h"

#include <string.h>

#define MAX_TABLE_BYTES (512u << 20)
// Leaves room to add an offset or a length to any time without overflow.
#define MAX_TIME_NS (1LL << 61)
// Four years. Sums of a query's weights must not overflow.
#define MAX_LENGTH_NS (1LL << 57)

static uint64_t get_value(const char *at, size_t size)
{
	return size == 8 ? *(const uint64_t *)at :
	       size == 4 ? *(const uint32_t *)at :
			   *(const uint16_t *)at;
}

static void put_value(char *at, size_t size, uint64_t value)
{
	if (size == 8)
		*(uint64_t *)at = value;
	else if (size == 4)
		*(uint32_t *)at = value;
	else
		*(uint16_t *)at = value;
}

static void *keep(GPtrArray *garbage, void *memory)
{
	g_ptr_array_add(garbage, memory);
	return memory;
}

// NULL for a column of zeroes, unless it must be there.
static Dwell__Column *encode_column(const Layout *layout, const Column *column, const char *rows,
				    size_t count, bool is_needed, GPtrArray *garbage)
{
	Dwell__Column out = DWELL__COLUMN__INIT;
	uint64_t previous = 0, any = 0;

	out.name = (char *)column->name;
	out.delta = column->kind == TIME;
	out.values = keep(garbage, g_new(int64_t, count * column->width));
	for (size_t row = 0; row < count; row++) {
		const char *at = rows + row * layout->row_size + column->offset;
		for (size_t i = 0; i < column->width; i++) {
			uint64_t value = get_value(at + i * column->size, column->size);
			out.values[out.n_values++] = (int64_t)(value - previous);
			previous = out.delta ? value : 0;
			any |= value;
		}
	}
	return any || is_needed ? keep(garbage, g_memdup2(&out, sizeof(out))) : NULL;
}

Dwell__Table *table_encode(const Layout *layout, const void *rows, size_t count, GPtrArray *garbage)
{
	Dwell__Table table = DWELL__TABLE__INIT;
	GPtrArray *columns = g_ptr_array_new();

	for (const Column *column = layout->columns; column->name; column++) {
		// A reader believes no count of rows without a column that is as long.
		bool is_needed = count && !columns->len && !column[1].name;
		Dwell__Column *encoded = encode_column(layout, column, rows, count, is_needed,
						       garbage);
		if (encoded)
			g_ptr_array_add(columns, encoded);
	}
	table.name = (char *)layout->name;
	table.rows = count;
	table.n_columns = columns->len;
	table.columns = keep(garbage, g_ptr_array_free(columns, FALSE));
	return keep(garbage, g_memdup2(&table, sizeof(table)));
}

static bool decode_column(const Layout *layout, const Column *column, const Dwell__Column *in,
			  GArray *rows)
{
	const int64_t *next = in->values;
	uint64_t previous = 0;

	if (in->n_values != rows->len * column->width)
		return false;
	for (size_t row = 0; row < rows->len; row++) {
		char *at = rows->data + row * layout->row_size + column->offset;
		for (size_t i = 0; i < column->width; i++) {
			uint64_t value = (uint64_t)*next++ + previous;
			put_value(at + i * column->size, column->size, value);
			previous = in->delta ? value : 0;
		}
	}
	return true;
}

static bool decode_rows(const Layout *layout, const Dwell__Table *table, GArray *rows)
{
	if (table->rows > MAX_TABLE_BYTES / layout->row_size ||
	    (table->rows && (!table->n_columns || table->columns[0]->n_values < table->rows)))
		return false;
	g_array_set_size(rows, table->rows);
	for (size_t i = 0; i < table->n_columns; i++)
		for (const Column *column = layout->columns; column->name; column++)
			if (!strcmp(column->name, table->columns[i]->name) &&
			    !decode_column(layout, column, table->columns[i], rows))
				return false;
	return true;
}

bool table_decode(const Layout *layout, Dwell__Table *const *tables, size_t table_count,
		  GArray *rows, GError **err)
{
	g_array_set_size(rows, 0);
	for (size_t i = 0; i < table_count; i++)
		if (!strcmp(tables[i]->name, layout->name))
			return decode_rows(layout, tables[i], rows) ||
			       fail(err, ERROR_FAILED, "the %s table has the wrong size",
				    layout->name);
	return true;
}

bool table_row_is_valid(const Layout *layout, const void *row, const Dict *dict)
{
	const uint64_t limits[] = {
		[TIME] = MAX_TIME_NS,
		[LENGTH] = MAX_LENGTH_NS,
		[TO_STRING] = dict->strings->len,
		[TO_MODULE] = dict->modules.count,
		[TO_FRAME] = dict->frames.count,
		[TO_STACK] = dict->stacks.count,
		[TO_THREAD] = dict->threads.count,
	};

	for (const Column *column = layout->columns; column->name; column++)
		if (column->kind != PLAIN && get_value((const char *)row + column->offset,
						       column->size) >= limits[column->kind])
			return false;
	return true;
}
