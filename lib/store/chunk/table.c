#include "store/chunk/table.h"

#include "store/chunk/column.h"

#include <string.h>

#define MAX_TABLE_BYTES (512u << 20)
// Leaves room to add an offset or a length to any time without overflow.
#define MAX_TIME_NS (1LL << 61)
// Four years. Sums of a query's weights must not overflow.
#define MAX_LENGTH_NS (1LL << 57)

enum { PICK_SAME, PICK_NEW, PICK_FIRST };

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

// Returns whether any of them is not 0.
static bool gather(const Column *column, const char *rows, size_t row_size, size_t count,
		   uint64_t *values)
{
	size_t size = column->size, width = column->width;
	uint64_t any = 0;

	for (size_t i = 0; i < width; i++) {
		const char *at = rows + column->offset + i * size;
		for (size_t row = 0; row < count; row++, at += row_size)
			any |= values[row * width + i] = get_value(at, size);
	}
	return any;
}

// Those of one group, or of none. Columns of zeroes are left out.
static Dwell__Column **encode_columns(const Layout *layout, int group, const char *rows,
				      size_t count, size_t *found, GPtrArray *garbage)
{
	Dwell__Column **encoded = keep(garbage, g_new(Dwell__Column *, MAX_COLUMNS));

	for (const Column *column = layout->columns; column->name; column++) {
		if (column->group != group)
			continue;
		g_autofree uint64_t *values = g_new(uint64_t, count * column->width);
		// A reader believes no count of rows without a column that is as long.
		if (gather(column, rows, layout->row_size, count, values) ||
		    column == layout->columns)
			encoded[(*found)++] = column_encode(
				column->name, column->kind == TIME && !layout->predict, values,
				count * column->width, garbage);
	}
	return encoded;
}

// The words of a row that hold a group's fields, and which of their bits do.
typedef struct {
	size_t count;
	size_t offsets[MAX_COLUMNS];
	uint64_t masks[MAX_COLUMNS];
} Words;

static Words words_of(const Layout *layout, int group)
{
	g_autofree uint64_t *row = g_malloc0(layout->row_size + sizeof(uint64_t));
	Words words = {};

	for (const Column *column = layout->columns; column->name; column++)
		if (column->group == group)
			memset((char *)row + column->offset, 0xff, column->size);
	for (size_t i = 0; i < layout->row_size / sizeof(uint64_t); i++) {
		words.offsets[words.count] = i * sizeof(uint64_t);
		words.masks[words.count] = row[i];
		words.count += !!row[i];
	}
	return words;
}

// Adds the first row of each combination to firsts.
static void find_picks(const Words *words, const char *rows, size_t row_size, size_t count,
		       uint64_t *picks, GArray *firsts)
{
	// The first word keeps any key from being the one of all zeroes, which is always known.
	uint64_t key[1 + MAX_COLUMNS] = { 1 };
	uint32_t last = 0;
	Intern known;

	intern_init(&known, (1 + words->count) * sizeof(uint64_t));
	for (size_t row = 0; row < count; row++, rows += row_size) {
		uint64_t change = !row;
		for (size_t i = 0; i < words->count; i++) {
			uint64_t word = get_value(rows + words->offsets[i], 8) & words->masks[i];
			change |= key[1 + i] ^ word;
			key[1 + i] = word;
		}
		last = change ? intern_add(&known, key) - 1 : last;
		picks[row] = !change		 ? PICK_SAME :
			     last == firsts->len ? PICK_NEW :
						   PICK_FIRST + last;
		if (picks[row] == PICK_NEW)
			g_array_append_vals(firsts, rows, 1);
	}
	intern_clear(&known);
}

// NULL if the layout has no such group.
static Dwell__Group *encode_group(const Layout *layout, int number, const char *rows, size_t count,
				  GPtrArray *garbage)
{
	Words words = words_of(layout, number);
	if (!words.count)
		return NULL;

	g_autoptr(GArray) firsts = g_array_new(FALSE, FALSE, layout->row_size);
	g_autofree uint64_t *picks = g_new(uint64_t, count);
	Dwell__Group group = DWELL__GROUP__INIT;
	find_picks(&words, rows, layout->row_size, count, picks, firsts);
	group.picks = varints_encode(picks, count, garbage);
	group.columns = encode_columns(layout, number, firsts->data, firsts->len, &group.n_columns,
				       garbage);
	return keep(garbage, g_memdup2(&group, sizeof(group)));
}

Dwell__Table *table_encode(const Layout *layout, void *rows, size_t count, GPtrArray *garbage)
{
	Dwell__Table table = DWELL__TABLE__INIT;

	table.name = (char *)layout->name;
	table.rows = count;
	table.predicted = !!layout->predict;
	if (layout->predict)
		layout->predict(rows, count, false);
	table.columns = encode_columns(layout, 0, rows, count, &table.n_columns, garbage);
	table.groups = keep(garbage, g_new(Dwell__Group *, MAX_GROUPS));
	for (int number = 1; number <= MAX_GROUPS; number++) {
		Dwell__Group *group = encode_group(layout, number, rows, count, garbage);
		if (group)
			table.groups[table.n_groups++] = group;
	}
	return keep(garbage, g_memdup2(&table, sizeof(table)));
}

// Which of the stored values each row takes.
typedef struct {
	size_t count;
	const uint64_t *indexes; // NULL if each row has its own
} Picks;

static bool decode_column(const Layout *layout, const Column *column, const Dwell__Column *in,
			  Picks picks, GArray *rows)
{
	size_t size = column->size, width = column->width, count = rows->len;
	g_autofree uint64_t *values = g_new(uint64_t, picks.count * width + 1);

	if (!column_decode(in, values, picks.count * width))
		return false;
	for (size_t i = 0; column->known && i < picks.count * width; i++)
		values[i] = values[i] < column->known ? values[i] : 0;
	for (size_t i = 0; count && i < width; i++) {
		char *at = rows->data + column->offset + i * size;
		for (size_t row = 0; row < count; row++, at += layout->row_size)
			put_value(at, size,
				  values[(picks.indexes ? picks.indexes[row] : row) * width + i]);
	}
	return true;
}

static bool decode_columns(const Layout *layout, Dwell__Column *const *stored, size_t count,
			   Picks picks, GArray *rows)
{
	for (const Column *column = layout->columns; column->name; column++) {
		size_t i = 0;
		while (i < count && strcmp(column->name, stored[i]->name) != 0)
			i++;
		if (i < count && !decode_column(layout, column, stored[i], picks, rows))
			return false;
	}
	return true;
}

static bool decode_group(const Layout *layout, const Dwell__Group *group, GArray *rows)
{
	g_autofree uint64_t *indexes = g_new(uint64_t, rows->len + 1);
	uint64_t last = 0;
	size_t count = 0;

	if (!varints_decode(group->picks, indexes, rows->len))
		return false;
	for (size_t row = 0; row < rows->len; row++) {
		uint64_t pick = indexes[row];
		indexes[row] = last = pick == PICK_SAME ? last :
				      pick == PICK_NEW	? count++ :
							  pick - PICK_FIRST;
		if (last >= count)
			return false;
	}
	return decode_columns(layout, group->columns, group->n_columns, (Picks){ count, indexes },
			      rows);
}

static bool decode_rows(const Layout *layout, const Dwell__Table *table, GArray *rows)
{
	if (table->rows > MAX_TABLE_BYTES / layout->row_size || table->n_groups > MAX_COLUMNS ||
	    (table->rows && (!table->n_columns || table->columns[0]->values.len < table->rows)) ||
	    (table->predicted && !layout->predict))
		return false;
	g_array_set_size(rows, table->rows);
	if (!decode_columns(layout, table->columns, table->n_columns, (Picks){ rows->len }, rows))
		return false;
	for (size_t i = 0; i < table->n_groups; i++)
		if (!decode_group(layout, table->groups[i], rows))
			return false;
	if (table->predicted)
		layout->predict(rows->data, rows->len, true);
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
