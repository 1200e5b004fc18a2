#include "base/text.h"
#include "runtime/code_objects.h"
#include "runtime/cpython/cpython.h"
#include "runtime/cpython/line_table.h"
#include "runtimes/cpython.h"

#define MAX_TEXT_LENGTH 16384
// Code beyond this has no line.
#define MAX_TABLE_BYTES 16384

// What is fetched is the first line, and then the name, the file and the table of lines as arrays.
// Each starts with this.
typedef struct {
	uint32_t width, count;
} ArrayHead;

static bool fetch_array(GByteArray *fetched, uint64_t address, ArrayHead head)
{
	uint32_t size = head.width * head.count;

	g_byte_array_append(fetched, (const guint8 *)&head, sizeof(head));
	g_byte_array_set_size(fetched, fetched->len + size);
	return remote_read(fetched->data + fetched->len - size, size, address);
}

// A compact string: its length, a word that gives the width of a character, and then its text.
static bool fetch_text(GByteArray *fetched, const struct python_layout *layout, uint64_t address)
{
	enum { LENGTH = 2, STATE = 4, COMPACT = 1 << 5, ASCII = 1 << 6 };
	uint64_t words[STATE + 1];

	if (!remote_read(words, sizeof(words), address))
		return false;
	uint32_t width = words[STATE] & COMPACT ? MIN(words[STATE] >> 2 & 7, 4) : 0;
	size_t extra = words[STATE] & ASCII ? 0 : layout->minor < 12 ? 24 : 16;
	return fetch_array(fetched, address + layout->text_start + extra,
			   (ArrayHead){ width, MIN(words[LENGTH], MAX_TEXT_LENGTH) });
}

static bool fetch_table(GByteArray *fetched, uint64_t address)
{
	enum { SIZE = 16, DATA = 32 };
	uint64_t size;

	return remote_read(&size, sizeof(size), address + SIZE) &&
	       fetch_array(fetched, address + DATA, (ArrayHead){ 1, MIN(size, MAX_TABLE_BYTES) });
}

// A freed object keeps its fields, but its count is 0 or has become a link in a free list.
static bool is_same_code(const struct python_layout *layout, struct heap_stack *room,
			 const struct heap_frame *frame)
{
	if (!remote_read(room->scratch, PYTHON_OBJECT_BYTES, frame->code))
		return false;
	uint64_t count = PYTHON_FIELD(room, 0);
	return count && (count >> 32 < 0x1000 || count >> 32 > 0xffff) &&
	       python_fingerprint(layout, room) == frame->fingerprint;
}

// The object is looked at before and after, since it can be freed at any time.
void cpython_fetch(const void *request, int fd, GByteArray *fetched)
{
	const CodeRequest *code = request;
	const struct python_layout *layout = PYTHON_LAYOUT(&code->interpreter);
	struct heap_stack room = {};

	if (!is_same_code(layout, &room, &code->frame))
		return;
	uint32_t first_line = bytes_u32((Bytes){ room.scratch, sizeof(room.scratch) },
					layout->code_first_line);
	g_byte_array_append(fetched, (const guint8 *)&first_line, sizeof(first_line));
	if (!fetch_text(fetched, layout, PYTHON_FIELD(&room, layout->code_name)) ||
	    !fetch_text(fetched, layout, PYTHON_FIELD(&room, layout->code_file)) ||
	    !fetch_table(fetched, PYTHON_FIELD(&room, layout->code_lines)) ||
	    !is_same_code(layout, &room, &code->frame))
		g_byte_array_set_size(fetched, 0);
}

static Bytes take_array(Bytes *fetched, uint32_t *width)
{
	Bytes array = bytes_from(*fetched, sizeof(ArrayHead));

	*width = MIN(bytes_u32(*fetched, offsetof(ArrayHead, width)), 4);
	uint64_t size = (uint64_t)*width * bytes_u32(*fetched, offsetof(ArrayHead, count));
	*fetched = bytes_from(*fetched, sizeof(ArrayHead) + size);
	return array.data && size <= array.size ? (Bytes){ array.data, size } : (Bytes){};
}

// Caller frees.
static char *take_text(Bytes *fetched)
{
	g_autoptr(GString) utf8 = g_string_new(NULL);
	uint32_t width;
	Bytes text = take_array(fetched, &width);

	for (size_t at = 0; at < text.size; at += width) {
		gunichar c = bytes_number(text, at, width);
		g_string_append_unichar(utf8, c && g_unichar_validate(c) ? c : 0xfffd);
	}
	return text_bounded(utf8->str, utf8->len, MAX_CODE_TEXT_BYTES);
}

// A frame's place is in 3.10 the instruction's index, and later its address.
void cpython_decode(const void *request, Bytes fetched, GByteArray *decoded)
{
	const CodeRequest *code = request;
	const struct python_layout *layout = PYTHON_LAYOUT(&code->interpreter);
	uint32_t first_line = bytes_u32(fetched, 0), width;
	Bytes arrays = bytes_from(fetched, sizeof(first_line));
	g_autofree char *function = take_text(&arrays);
	g_autofree char *file = take_text(&arrays);
	g_autoptr(GArray) rows = python_line_rows(layout->minor, take_array(&arrays, &width),
						  first_line);
	uint64_t base = layout->minor == 10 ? 0 : code->frame.code + layout->code_start;

	if (*function)
		code_object_pack(&(CodeObject){ function, file, base, first_line, rows->len,
						(LineRow *)rows->data },
				 decoded);
}
