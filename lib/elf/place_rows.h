// How a worker sends the places of many offsets. Flat, since nested variants cost more to make and
// to check than the names do to find.
#pragma once
#include <glib.h>
#include <stdbool.h>

// An offset has a row for its function, and then one for each call that is inlined there.
typedef struct {
	guint64 start;		// of the function
	guint32 index;		// among the offsets
	guint32 function, file; // where they begin in the texts
	guint32 line, start_line;
	guint16 language;
	guint16 is_merged; // the function is one of several with this code
} PlaceRow;

#define PLACE_ROW_TYPE "(tuuuuuqq)"
#define PLACE_ROWS_TYPE "(a" PLACE_ROW_TYPE "ay)"

// Returns where it begins. Takes NULL as empty.
guint32 place_rows_add_text(GByteArray *texts, const char *text);
// A floating reference.
GVariant *place_rows_pack(const GArray *rows, const GByteArray *texts);

// Borrows from the reply.
typedef struct {
	const PlaceRow *rows;
	const char *texts;
	gsize row_count, text_bytes;
} PlaceRows;

// The reply may hold anything. False unless each of so many offsets has its rows, in order.
bool place_rows_unpack(GVariant *reply, size_t offset_count, PlaceRows *places);
// Empty unless there is a whole, valid text at that place.
const char *place_rows_text(const PlaceRows *places, guint32 at);
