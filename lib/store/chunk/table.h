// Arrays of structs as protobuf tables, a column for each field.
#pragma once
#include "model/dict.h"
#include "store/chunk/predict.h"

#include "chunk.pb-c.h"

#include "base/error.h"

// What a column holds. References are checked against the dictionary when read.
typedef enum {
	PLAIN,
	TIME, // stored as differences, unless the table is predicted
	LENGTH,
	TO_STRING,
	TO_MODULE,
	TO_FRAME,
	TO_STACK,
	TO_THREAD,
} ColumnKind;

typedef struct {
	const char *name;
	size_t offset, size;
	ColumnKind kind;
	size_t width; // elements in each row
	int group;    // from 1, for columns whose values recur together; 0 for none
	// If not 0, values from this one up are a later release's, and are read as 0.
	uint64_t known;
} Column;

#define MAX_COLUMNS 32
#define MAX_GROUPS 3

#define GROUPED(group, type, name, field, kind)                                         \
	{                                                                               \
		name, offsetof(type, field), sizeof(((type *)0)->field), kind, 1, group \
	}
#define COLUMN(type, name, field, kind) GROUPED(0, type, name, field, kind)

typedef struct {
	const char *name;
	size_t row_size;
	const Column *columns; // ends with a NULL name
	Predictor *predict;    // or NULL
} Layout;

// Everything is allocated with g_malloc and listed in garbage, whose owner frees it. Overwrites
// rows, of which there must be some.
Dwell__Table *table_encode(const Layout *layout, void *rows, size_t count, GPtrArray *garbage);

// Replaces the contents of rows with the table of the layout's name; empty if there is none.
bool table_decode(const Layout *layout, Dwell__Table *const *tables, size_t table_count,
		  GArray *rows, GError **err);

// Whether every reference in the row leads to an entry of dict.
bool table_row_is_valid(const Layout *layout, const void *row, const Dict *dict);
