#include "base/text.h"
#include "proc/remote.h"
#include "runtime/code_objects.h"
#include "runtime/ruby/objects.h"
#include "runtime/ruby/ruby.h"
#include "runtimes/ruby.h"

// Code beyond this has no line.
#define MAX_WORDS 65536
#define BODY_BYTES 152
#define ENTRY_BYTES 12

// The index has a bit for each word of code at which the next entry of lines begins, and counts of
// those bits. For the first words it has only the counts, of 7 bits each.
enum { FIRST_WORDS = 54, FIRST_BYTES = 48, BLOCK_WORDS = 512, BLOCK_BYTES = 80, BLOCK_BITS = 16 };

// How many entries begin up to this word, given how many do before it.
static uint32_t entries_up_to(Bytes index, uint32_t word, uint32_t before)
{
	if (word < FIRST_WORDS)
		return bytes_u64(index, word / 9 * 8) >> word % 9 * 7 & 0x7f;
	uint32_t block = (word - FIRST_WORDS) / BLOCK_WORDS,
		 bit = (word - FIRST_WORDS) % BLOCK_WORDS;
	uint64_t at = FIRST_BYTES + block * BLOCK_BYTES + BLOCK_BITS + bit / 8;
	return before + (bytes_number(index, at, 1) >> bit % 8 & 1);
}

static void add_row(GArray *rows, uint32_t end, uint32_t line)
{
	if (rows->len && g_array_index(rows, LineRow, rows->len - 1).line == line)
		g_array_index(rows, LineRow, rows->len - 1).end = end;
	else
		g_array_append_vals(rows, &(LineRow){ end, line }, 1);
}

// A frame's pc is past its instruction, so positions count from the second word.
static GArray *read_rows(uint32_t version, Bytes body)
{
	uint32_t at = version == 301 ? 120 : 112, words = MIN(bytes_u32(body, 4), MAX_WORDS);
	size_t count = MIN(bytes_u32(body, at + 16), words);
	size_t index_bytes = words <= FIRST_WORDS ?
				     (words + 8) / 9 * 8 :
				     FIRST_BYTES + (words - FIRST_WORDS + BLOCK_WORDS - 1) /
							   BLOCK_WORDS * BLOCK_BYTES;
	g_autofree uint8_t *entries = remote_copy(bytes_u64(body, at), count * ENTRY_BYTES,
						  SIZE_MAX);
	g_autofree uint8_t *index = remote_copy(bytes_u64(body, at + 24), index_bytes, SIZE_MAX);
	GArray *rows = array_new(LineRow);

	for (uint32_t word = 0, begun = 0; entries && (index || count == 1) && word < words;
	     word++) {
		begun = index ? entries_up_to((Bytes){ index, index_bytes }, word, begun) : 1;
		uint32_t line = bytes_u32((Bytes){ entries, count * ENTRY_BYTES },
					  (begun - 1ULL) * ENTRY_BYTES);
		add_row(rows, 8 * (word + 1), line <= INT32_MAX ? line : 0);
	}
	return rows;
}

// Functions are told apart by name, so a block or a file's code gets its place. Caller frees.
static char *full_name(const Subject *subject, uint64_t class, const char *label, const char *file,
		       uint32_t line)
{
	g_autofree char *prefix = ruby_read_class_prefix(subject, class);

	if (g_str_has_prefix(label, "block "))
		return g_strdup_printf("%s (%s:%u)", label, text_basename(file), line);
	if (!prefix && *file != '<')
		return g_strdup_printf("%s (%s)", label, text_basename(file));
	return g_strconcat(prefix ?: "", label, NULL);
}

static bool describe_c_method(Subject *subject, const struct heap_frame *frame, GByteArray *packed)
{
	g_autofree char *name = ruby_read_name(subject, frame->code >> 1);

	if (!name)
		return false;
	g_autofree char *function = full_name(subject, frame->context, name, RUBY_C_FILE, 0);
	code_object_pack(&(CodeObject){ function, RUBY_C_FILE }, packed);
	return true;
}

static bool is_same(const struct ruby_layout *layout, const struct heap_frame *frame)
{
	static struct heap_stack room;
	uint64_t fingerprint = ruby_fingerprint(layout, &room, frame->code);

	return fingerprint && fingerprint + frame->context == frame->fingerprint;
}

bool ruby_describe(Subject *subject, const struct heap_frame *frame, GByteArray *packed)
{
	const struct ruby_layout *layout = RUBY_LAYOUT(&subject->interpreter);
	uint8_t copy[BODY_BYTES];
	Bytes body = { copy, sizeof(copy) };

	if (frame->code & RUBY_CODE_IS_ENTRY)
		return describe_c_method(subject, frame, packed);
	if (!is_same(layout, frame) ||
	    !remote_read(copy, sizeof(copy), remote_word(frame->code + RUBY_ISEQ_BODY)))
		return false;
	g_autofree char *label = ruby_read_string(subject, bytes_u64(body, RUBY_BODY_LABEL));
	g_autofree char *file = ruby_read_path(subject, bytes_u64(body, RUBY_BODY_PATH));
	if (!label || !file)
		return false;
	// In 3.1 it is one of Ruby's numbers, which have a tag.
	uint32_t first_line = bytes_u32(body, RUBY_BODY_FIRST_LINE) >> (layout->version == 301);
	g_autofree char *function = full_name(subject, frame->context, label, file, first_line);
	g_autoptr(GArray) rows = read_rows(layout->version, body);
	code_object_pack(&(CodeObject){ function, file, bytes_u64(body, RUBY_BODY_CODE) + 8,
					first_line, rows->len, (LineRow *)rows->data },
			 packed);
	return is_same(layout, frame);
}
