#include "proc/remote.h"
#include "runtime/code_objects.h"
#include "runtime/cpython/cpython.h"
#include "runtime/cpython/line_table.h"
#include "runtimes/cpython.h"

#define MAX_TEXT_LENGTH 16384
// Code beyond this has no line.
#define MAX_TABLE_BYTES 16384

// A compact string: its length, a word that gives the width of a character, and then its text.
char *cpython_read_text(const struct python_layout *layout, uint64_t address)
{
	enum { LENGTH = 2, STATE = 4, COMPACT = 1 << 5, ASCII = 1 << 6 };
	uint64_t words[STATE + 1];

	if (!remote_read(words, sizeof(words), address))
		return NULL;
	size_t width = words[STATE] & COMPACT ? MIN(words[STATE] >> 2 & 7, 4) : 0;
	size_t extra = words[STATE] & ASCII ? 0 : layout->minor < 12 ? 24 : 16;
	size_t size = width * MIN(words[LENGTH], MAX_TEXT_LENGTH);
	g_autofree uint8_t *text = remote_copy(address + layout->text_start + extra, size, size);
	if (!text)
		return NULL;
	GString *utf8 = g_string_new(NULL);
	for (size_t at = 0; at < size; at += width) {
		gunichar c = bytes_number((Bytes){ text, size }, at, width);
		g_string_append_unichar(utf8, c && g_unichar_validate(c) ? c : 0xfffd);
	}
	return g_string_free(utf8, FALSE);
}

static GArray *read_rows(const struct python_layout *layout, uint64_t address, uint32_t first_line)
{
	enum { SIZE = 16, DATA = 32 };
	size_t size = MIN(remote_word(address + SIZE), MAX_TABLE_BYTES);
	g_autofree uint8_t *table = remote_copy(address + DATA, size, MAX_TABLE_BYTES);

	return table ? python_line_rows(layout->minor, (Bytes){ table, size }, first_line) : NULL;
}

// A freed object keeps its fields, but its count is 0 or has become a link in a free list.
static bool is_same_code(const struct python_layout *layout, struct heap_stack *room,
			 const struct heap_frame *frame)
{
	if (!remote_read(room->scratch, PYTHON_OBJECT_BYTES, frame->code))
		return false;
	uint64_t count = SCRATCH_WORD(room, 0);
	return count && (count >> 32 < 0x1000 || count >> 32 > 0xffff) &&
	       python_fingerprint(layout, room) == frame->fingerprint;
}

// The object is looked at before and after, since it can be freed at any time. A frame's place is
// in 3.10 the instruction's index, and later its address.
bool cpython_describe(Subject *subject, const struct heap_frame *frame, GByteArray *packed)
{
	const struct python_layout *layout = PYTHON_LAYOUT(&subject->interpreter);
	static struct heap_stack room;

	if (!is_same_code(layout, &room, frame))
		return false;
	uint32_t first_line = SCRATCH_U32(&room, layout->code_first_line);
	g_autofree char *function = cpython_read_text(layout,
						      SCRATCH_WORD(&room, layout->code_name));
	g_autofree char *file = cpython_read_text(layout, SCRATCH_WORD(&room, layout->code_file));
	g_autoptr(GArray) rows = read_rows(layout, SCRATCH_WORD(&room, layout->code_lines),
					   first_line);
	if (!function || !*function || !file || !rows)
		return false;
	uint64_t base = layout->minor == 10 ? 0 : frame->code + layout->code_start;
	code_object_pack(&(CodeObject){ function, file, base, first_line, rows->len,
					(LineRow *)rows->data },
			 packed);
	return is_same_code(layout, &room, frame);
}
