#include "import/perf_lines.h"

#include "base/clock.h"
#include "import/readers.h"

#include <string.h>

#define DIGITS G_CSET_DIGITS
#define HEX_DIGITS DIGITS "abcdefABCDEF"
#define BLANKS " \t"
#define INLINED " (inlined)"
// perf pads its columns to these widths.
#define PERIOD_WIDTH 10
#define ADDRESS_WIDTH 16

static const char *piece_end(Piece piece)
{
	return piece.text + piece.length;
}

static Piece trimmed(const char *from, const char *to)
{
	while (from < to && strchr(BLANKS, *from))
		from++;
	while (to > from && strchr(BLANKS, to[-1]))
		to--;
	return (Piece){ from, to - from };
}

static Piece next_word(const char *text)
{
	text += strspn(text, BLANKS);
	return (Piece){ text, strcspn(text, BLANKS) };
}

static Piece last_word(const char *from, const char *to)
{
	const char *end = piece_end(trimmed(from, to)), *start = end;

	while (start > from && !strchr(BLANKS, start[-1]))
		start--;
	return (Piece){ start, end - start };
}

static bool is_all(Piece piece, const char *letters)
{
	return piece.length && strspn(piece.text, letters) >= piece.length;
}

static bool take_ending(Piece *piece, const char *ending)
{
	size_t length = strlen(ending);
	bool has = piece->length >= length && !memcmp(piece_end(*piece) - length, ending, length);

	piece->length -= has ? length : 0;
	return has;
}

// Takes "MARK" and the letters after it off the end. Returns where those begin, or NULL.
static const char *take_tail(Piece *piece, const char *mark, const char *letters)
{
	Piece rest = *piece;

	while (rest.length && strchr(letters, piece_end(rest)[-1]))
		rest.length--;
	const char *tail = piece_end(rest);
	if (rest.length == piece->length || !take_ending(&rest, mark))
		return NULL;
	*piece = rest;
	return tail;
}

// Digit by digit, because a double would lose nanoseconds.
static bool parse_time(Piece word, int64_t *time_ns)
{
	const char *digit = take_ending(&word, ":") ? take_tail(&word, ".", DIGITS) : NULL;
	if (!digit || !is_all(word, DIGITS))
		return false;

	uint64_t seconds = g_ascii_strtoull(word.text, NULL, 10);
	*time_ns = seconds < MAX_IMPORT_TIME_NS / SECOND - 1 ? (int64_t)seconds * SECOND : -1;
	for (int64_t unit = SECOND / 10; *time_ns >= 0 && unit && *digit != ':'; unit /= 10)
		*time_ns += (*digit++ - '0') * unit;
	return true;
}

// perf has -1 for a thread that was all but gone.
static bool parse_id(Piece word, uint32_t *id)
{
	if (word.length == 2 && !memcmp(word.text, "-1", 2))
		return *id = 0, true;
	if (!is_all(word, DIGITS) || word.length > 9)
		return false;
	*id = g_ascii_strtoull(word.text, NULL, 10);
	return true;
}

static bool parse_ids(Piece word, PerfHeader *header)
{
	const char *slash = memchr(word.text, '/', word.length);
	uint32_t pid = 0, tid = 0;

	if (slash ? !parse_id(trimmed(word.text, slash), &pid) ||
			    !parse_id(trimmed(slash + 1, piece_end(word)), &tid) :
		    !parse_id(word, &tid))
		return false;
	header->pid = pid;
	header->tid = tid;
	return true;
}

// From the right, because a thread's name can hold anything.
static void parse_thread(const char *line, const char *end, PerfHeader *header)
{
	Piece word = last_word(line, end), cpu = word;
	const char *number = take_ending(&cpu, "]") ? take_tail(&cpu, "[", DIGITS) : NULL;

	if (number && !cpu.length) {
		header->cpu = MIN(g_ascii_strtoull(number, NULL, 10), CPU_UNKNOWN);
		word = last_word(line, end = word.text);
	}
	header->comm = trimmed(line, parse_ids(word, header) ? word.text : end);
}

static bool is_event(Piece word)
{
	return word.length > 1 && piece_end(word)[-1] == ':' &&
	       !g_str_has_prefix(word.text, "PERF_RECORD_");
}

// With no event after it, only its width tells a period from an address.
static void parse_event(const char *text, PerfHeader *header)
{
	Piece word = next_word(text);

	if (is_all(word, DIGITS) &&
	    (is_event(next_word(piece_end(word))) || piece_end(word) - text <= PERIOD_WIDTH + 2)) {
		header->has_period = true;
		header->period = g_ascii_strtoull(word.text, NULL, 10);
		word = next_word(text = piece_end(word));
	}
	if (is_event(word)) {
		header->event = (Piece){ word.text, word.length - 1 };
		text = piece_end(word);
	}
	header->rest = text;
}

// A name such as "v 1.0:" looks like a time too, but the real one then follows within its length.
bool perf_parse_header(const char *line, PerfHeader *header)
{
	enum { COMM_BYTES = 15 };
	const char *start = line + strspn(line, BLANKS);
	Piece time = {};

	*header = (PerfHeader){ .cpu = CPU_UNKNOWN };
	for (Piece word = next_word(line); word.length; word = next_word(piece_end(word))) {
		if (time.length && (piece_end(time) - start > COMM_BYTES || is_event(word)) &&
		    !(piece_end(time) - start <= COMM_BYTES && parse_time(word, &(int64_t){ 0 })))
			break;
		if (parse_time(word, &header->time_ns))
			time = word;
	}
	if (!time.length)
		return false;
	parse_thread(line, time.text, header);
	parse_event(piece_end(time), header);
	return true;
}

// Symbols and paths both hold parentheses. Returns the one that opens the path, or NULL.
static const char *find_module(Piece text)
{
	const char *at = piece_end(text);
	int depth = 0;

	if (!text.length || at[-1] != ')')
		return NULL;
	do
		depth += *--at == ')' ? 1 : *at == '(' ? -1 : 0;
	while (depth && at > text.text);
	Piece before = trimmed(text.text, at);
	if (!depth && strchr(BLANKS, at[-1]) &&
	    (strchr("/[", at[1]) || !before.length || take_tail(&before, "+0x", HEX_DIGITS) ||
	     take_ending(&before, UNKNOWN_FUNCTION)))
		return at;
	at = memmem(text.text - 1, text.length + 1, " (/", 3);
	return at ? at + 1 : NULL;
}

bool perf_parse_frame(const char *text, PerfFrame *frame)
{
	Piece address = next_word(text);
	if (!is_all(address, HEX_DIGITS) || address.length > ADDRESS_WIDTH)
		return false;

	Piece rest = trimmed(piece_end(address), strchr(text, '\0'));
	*frame = (PerfFrame){ g_ascii_strtoull(address.text, NULL, 16),
			      .is_inlined = take_ending(&rest, INLINED) };
	const char *open = find_module(rest);
	if (open) {
		frame->module = trimmed(open + 1, piece_end(rest) - 1);
		take_tail(&frame->module, "+0x", HEX_DIGITS);
	}
	frame->symbol = trimmed(rest.text, open ?: piece_end(rest));
	take_tail(&frame->symbol, "+0x", HEX_DIGITS);
	return true;
}

// For code without lines, perf prints FILE[ADDRESS] or SYMBOL+OFFSET.
bool perf_parse_place(const char *line, PerfPlace *place)
{
	Piece text = trimmed(line, strchr(line, '\0'));

	*place = (PerfPlace){ .is_inlined = take_ending(&text, INLINED) };
	const char *number = take_tail(&text, ":", DIGITS);
	if (!number)
		return take_ending(&text, "]") ? take_tail(&text, "[", HEX_DIGITS) :
						 take_tail(&text, "+", DIGITS);
	place->line = MIN(g_ascii_strtoull(number, NULL, 10), UINT32_MAX);
	place->file = place->line ? text : (Piece){};
	return true;
}

// GROUP:NAME, unlike NAME:MODIFIERS.
bool perf_is_tracepoint(Piece event)
{
	return event.length && memchr(event.text, ':', event.length) &&
	       !take_tail(&event, ":", "ukhIGHpPSDWebR");
}

// A tracepoint's fields, or the address of a sample's data, can come before it.
bool perf_header_frame(const PerfHeader *header, PerfFrame *frame)
{
	bool has_fields = perf_is_tracepoint(header->event);
	const char *found = has_fields ? NULL : header->rest;

	for (const char *at = header->rest; *at;) {
		Piece word = next_word(at);
		if (piece_end(word) - at > ADDRESS_WIDTH && is_all(word, HEX_DIGITS))
			found = at;
		at = piece_end(word);
	}
	return found && perf_parse_frame(found, frame) && (!has_fields || frame->module.length);
}
