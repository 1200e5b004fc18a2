#include "runtime/v8/heap.h"

#define MAX_ARRAY_BYTES (4 << 20)
#define MAX_TEXT_LENGTH 4096
#define MAX_PIECES 4096

enum { ARRAY_LENGTH = 8, ARRAY_ITEMS = 16, FIRST_NON_STRING = 128 };
// The low bits of a string's type.
enum { FORM = 7, PLAIN = 0, JOINED = 1, EXTERNAL = 2, SLICE = 3, FORWARD = 5, ONE_BYTE = 8 };
enum { STRING_FIRST = 16, STRING_SECOND = 24 };

int v8_type(uint64_t object)
{
	uint64_t map = v8_field(object, 0);
	uint16_t type;

	return V8_IS_OBJECT(map) && remote_read(&type, sizeof(type), map - 1 + V8_MAP_TYPE) ? type :
											      -1;
}

uint32_t v8_array_length(uint64_t array)
{
	return v8_number(v8_field(array, ARRAY_LENGTH));
}

uint64_t v8_array_item(uint64_t array, uint64_t index)
{
	return index < v8_array_length(array) ? v8_field(array, ARRAY_ITEMS + 8 * index) & ~2ULL :
						0;
}

GBytes *v8_array_bytes(uint64_t array)
{
	uint32_t size = v8_array_length(array);
	void *bytes = size ? remote_copy(array - 1 + ARRAY_ITEMS, size, MAX_ARRAY_BYTES) : NULL;

	return g_bytes_new_take(bytes, bytes ? size : 0);
}

// Of a string.
typedef struct {
	uint64_t string;
	uint32_t start, length;
} Piece;

static uint32_t length_of(uint64_t string)
{
	return remote_number(string - 1 + V8_STRING_LENGTH, 4);
}

static bool append_characters(GArray *text, uint64_t address, Piece piece, size_t width)
{
	size_t size = piece.length * width, at = text->len;
	g_autofree uint8_t *bytes = remote_copy(address + piece.start * width, size, size);

	g_array_set_size(text, at + piece.length);
	for (size_t i = 0; bytes && i < piece.length; i++)
		g_array_index(text, uint16_t, at + i) =
			width == 1 ? bytes[i] : bytes[2 * i] | bytes[2 * i + 1] << 8;
	return bytes;
}

static void push_halves(GArray *pending, Piece piece)
{
	uint64_t first = v8_field(piece.string, STRING_FIRST);
	uint32_t middle = length_of(first);
	uint32_t in_first = piece.start < middle ? MIN(middle - piece.start, piece.length) : 0;
	Piece halves[] = { { v8_field(piece.string, STRING_SECOND), piece.start + in_first - middle,
			     piece.length - in_first },
			   { first, piece.start, in_first } };

	g_array_append_vals(pending, halves, 2);
}

// Appends its characters to text, or what it is made of to pending.
static bool take_piece(GArray *text, GArray *pending, Piece piece)
{
	int type = v8_type(piece.string), form = type & FORM;
	size_t width = type & ONE_BYTE ? 1 : 2;

	if (type < 0 || type >= FIRST_NON_STRING)
		return false;
	if (form == PLAIN)
		return append_characters(text, piece.string - 1 + STRING_FIRST, piece, width);
	if (form == EXTERNAL)
		return append_characters(text, v8_field(piece.string, STRING_SECOND), piece, width);
	if (form == JOINED) {
		push_halves(pending, piece);
		return true;
	}
	piece.start += form == SLICE ? v8_number(v8_field(piece.string, STRING_SECOND)) : 0;
	piece.string = v8_field(piece.string, STRING_FIRST);
	g_array_append_val(pending, piece);
	return form == SLICE || form == FORWARD;
}

GArray *v8_read_characters(uint64_t string, size_t limit)
{
	g_autoptr(GArray) text = array_new(uint16_t);
	g_autoptr(GArray) pending = array_new(Piece);

	if (!take_piece(text, pending, (Piece){ string, 0, MIN(length_of(string), limit) }))
		return NULL;
	for (int pieces = 0; pending->len; pieces++) {
		Piece piece = g_array_index(pending, Piece, pending->len - 1);
		g_array_set_size(pending, pending->len - 1);
		if (pieces == MAX_PIECES || (piece.length && !take_piece(text, pending, piece)))
			return NULL;
	}
	return g_steal_pointer(&text);
}

char *v8_read_text(uint64_t string)
{
	g_autoptr(GArray) text = v8_read_characters(string, MAX_TEXT_LENGTH);

	if (!text)
		return NULL;
	return text->len ? g_utf16_to_utf8((gunichar2 *)text->data, text->len, NULL, NULL, NULL) :
			   g_strdup("");
}
