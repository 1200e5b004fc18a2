#include "formats/perf_header.h"

#include "base/clock.h"
#include "formats/perf_lines.h"
#include "formats/readers.h"

// perf pads its columns to these widths. That of an id has grown with pid_max.
#define PERIOD_WIDTH 10
#define OLD_ID_WIDTH 5
#define ID_WIDTH 7
#define MISC_WIDTH 6
#define PADDED_COMM 17 // with the space after it, where there are no call chains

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

static bool parse_cpu(Piece word, PerfHeader *header)
{
	const char *number = take_ending(&word, "]") ? take_tail(&word, "[", DIGITS) : NULL;

	if (!number || word.length)
		return false;
	header->columns |= PERF_CPU;
	header->cpu = MIN(g_ascii_strtoull(number, NULL, 10), CPU_UNKNOWN);
	return true;
}

// "2026-01-31 03:10:05.123456" is of no use without its zone.
static const char *before_time_of_day(const char *line, const char *end)
{
	Piece clock = last_word(line, end), date = last_word(line, clock.text);

	return is_all(clock, DIGITS ":.") && is_all(date, DIGITS "-") &&
			       date.length == strlen("2026-01-31") && date.text[4] == '-' ?
		       date.text :
		       end;
}

// Letters for the CPU's mode, which come after other columns and are padded on the right.
static const char *before_misc(const char *line, const char *end)
{
	Piece word = last_word(line, end), before = last_word(line, word.text);
	size_t width = word.length + strspn(piece_end(word), " ");
	bool is_padded = width >= MISC_WIDTH || (word.length == 1 && !*piece_end(word));
	bool is_later = before.length || word.text - line >= PADDED_COMM;

	return is_all(word, "KUHGgMESp") && word.length < MISC_WIDTH && is_later &&
			       (is_padded || is_all(before, DIGITS "/[]")) ?
		       word.text :
		       end;
}

// From the right, because a thread's name can hold anything.
static void parse_thread(const char *line, const char *end, unsigned columns, PerfHeader *header)
{
	const char *date = before_time_of_day(line, end);

	header->columns |= date < end ? PERF_DATE : 0;
	end = before_misc(line, date);
	if (columns & PERF_CPU && parse_cpu(last_word(line, end), header))
		end = last_word(line, end).text;
	if (columns & PERF_TID && parse_ids(last_word(line, end), header)) {
		header->columns |= PERF_TID;
		end = last_word(line, end).text;
	}
	header->comm = trimmed(line, end);
	header->columns |= header->comm.length ? PERF_COMM : 0;
}

static bool is_event(Piece word)
{
	return word.length > 1 && piece_end(word)[-1] == ':' &&
	       !g_str_has_prefix(word.text, PERF_RECORD_PREFIX);
}

// With no event after it, only its width tells a period from an address.
static void parse_event(const char *text, PerfHeader *header)
{
	Piece word = next_word(text);

	if (is_all(word, DIGITS) &&
	    (is_event(next_word(piece_end(word))) || piece_end(word) - text <= PERIOD_WIDTH + 2)) {
		header->columns |= PERF_PERIOD;
		header->period = g_ascii_strtoull(word.text, NULL, 10);
		word = next_word(text = piece_end(word));
	}
	if (is_event(word)) {
		header->columns |= PERF_EVENT;
		header->event = (Piece){ word.text, word.length - 1 };
		text = piece_end(word);
	}
	header->rest = text;
}

// A name such as "v 1.0:" looks like a time too, but the real one then follows within its length.
bool perf_parse_header(const char *line, PerfHeader *header)
{
	const char *start = line + strspn(line, BLANKS);
	Piece time = {};

	*header = (PerfHeader){ PERF_TIME, .cpu = CPU_UNKNOWN };
	for (Piece word = next_word(line); word.length; word = next_word(piece_end(word))) {
		if (time.length && (piece_end(time) - start > PERF_COMM_BYTES || is_event(word)) &&
		    !(piece_end(time) - start <= PERF_COMM_BYTES &&
		      parse_time(word, &(int64_t){ 0 })))
			break;
		if (parse_time(word, &header->time_ns))
			time = word;
	}
	if (!time.length)
		return false;
	parse_thread(line, time.text, PERF_ALL_COLUMNS, header);
	parse_event(piece_end(time), header);
	return true;
}

// A thread's name can hold a word such as "tmux:", but that follows no number, and ends nothing.
static Piece find_event(const char *line, const char *end)
{
	const char *start = line + strspn(line, BLANKS);
	Piece before = { line, 0 };

	for (Piece word = next_word(line); word.length && word.text < end;
	     before = word, word = next_word(piece_end(word)))
		if (is_event(word) && !parse_time(word, &(int64_t){ 0 }) &&
		    (is_all(before, DIGITS "/[]") || piece_end(word) - start > PERF_COMM_BYTES ||
		     !trimmed(piece_end(word), end).length ||
		     perf_is_tracepoint((Piece){ word.text, word.length - 1 })))
			return word;
	return (Piece){ end, 0 };
}

// The last number is a period if it is as wide as one, or follows an id and is not padded like one.
static bool is_period(const char *line, Piece word)
{
	Piece before = last_word(line, word.text);
	size_t width = piece_end(word) - (before.length ? piece_end(before) + 1 : line);

	if (!before.length && width > PADDED_COMM)
		width -= PADDED_COMM;
	bool is_padded_id = width > word.length && (width == OLD_ID_WIDTH || width == ID_WIDTH);
	return is_all(word, DIGITS) && (width >= PERIOD_WIDTH || word.length > ID_WIDTH ||
					(is_all(before, DIGITS "/[]") && !is_padded_id));
}

// After a name that is empty, an id or a period looks as wide as an address.
const char *perf_find_code(const char *line)
{
	const char *end = piece_end(next_word(line));
	int width = (int)MIN(end - line, G_MAXINT);

	return perf_find_address(width > PADDED_COMM && width < 2 * PADDED_COMM ? end : line);
}

void perf_parse_timeless_header(const char *line, unsigned columns, PerfHeader *header)
{
	const char *record = strstr(line, PERF_RECORD_PREFIX);
	const char *end = record ?: perf_find_code(line) ?: strchr(line, '\0');
	Piece event = columns & PERF_EVENT ? find_event(line, end) : (Piece){ end, 0 };
	Piece number = last_word(line, event.text);

	*header = (PerfHeader){ .cpu = CPU_UNKNOWN, .time_ns = -1, .rest = piece_end(event) };
	if (event.length) {
		header->columns |= PERF_EVENT;
		header->event = (Piece){ event.text, event.length - 1 };
	}
	if (columns & PERF_PERIOD && is_period(line, number)) {
		header->columns |= PERF_PERIOD;
		header->period = g_ascii_strtoull(number.text, NULL, 10);
	}
	parse_thread(line, header->columns & PERF_PERIOD ? number.text : event.text, columns,
		     header);
}
