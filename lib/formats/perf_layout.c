#include "formats/perf_layout.h"

#include "formats/readers.h"

#define MOST_LINE_BYTES 4096
#define MOST_LINES 20000

// A copy of the start of the next line, without trailing blanks. NULL after the last.
static char *peek_line(const char **text)
{
	const char *start = *text, *end = strchrnul(start, '\n');

	*text = end + !!*end;
	return *start ? g_strchomp(g_strndup(start, MIN(end - start, MOST_LINE_BYTES))) : NULL;
}

static bool is_chain_frame(const char *line)
{
	PerfFrame frame;

	return *line == '\t' && perf_parse_frame(line, &frame);
}

static bool has_columns(const PerfLayout *layout, const char *line, PerfHeader *header)
{
	unsigned needed = layout->columns & ~PERF_COMM;

	perf_parse_timeless_header(line, layout->columns, header);
	if (g_str_has_prefix(header->rest, PERF_RECORD_PREFIX))
		return true;
	return (header->columns & needed) == needed;
}

// A thread's name can begin with # too, but no comment has a sample's columns.
bool perf_is_comment(const PerfLayout *layout, const char *line)
{
	PerfHeader header;

	if (*line != '#')
		return !*line || g_str_has_prefix(line, PERF_RECORD_PREFIX) ||
		       (*line == '|' && g_ascii_isdigit(line[1]));
	if (layout->columns & PERF_TIME)
		return !perf_parse_header(line, &header) || !header.tid;
	return !has_columns(layout, line, &header) ||
	       (*header.rest && !perf_is_tracepoint(header.event) &&
		!perf_find_address(header.rest)) ||
	       header.comm.length > PERF_COMM_BYTES;
}

bool perf_is_trailer(const char *line)
{
	Piece word = next_word(line);
	PerfFrame frame;

	if (perf_parse_frame(line, &frame) && frame.module.length)
		return false;
	return *line == ' ' || (is_all(word, HEX_DIGITS) && word.length == PERF_ADDRESS_WIDTH) ||
	       memmem(word.text, word.length, "/-/", 3);
}

bool perf_layout_header(const PerfLayout *layout, const char *line, bool is_between,
			PerfHeader *header)
{
	if (layout->columns & PERF_TIME)
		return perf_parse_header(line, header);
	if (!has_columns(layout, line, header) ||
	    (layout->has_chains && !is_between && perf_begins_later_column(next_word(line))))
		return false;
	if (layout->columns & PERF_EVENT || g_str_has_prefix(header->rest, PERF_RECORD_PREFIX))
		return true;
	if (!layout->has_chains)
		return *header->rest;
	return layout->columns && header->comm.length <= PERF_COMM_BYTES &&
	       (is_between || !perf_is_trailer(line));
}

static unsigned columns_of(const char *line)
{
	PerfHeader header;

	if (!perf_parse_header(line, &header))
		perf_parse_timeless_header(line, PERF_ALL_COLUMNS, &header);
	return header.columns;
}

static bool is_remark(const char *line)
{
	return !*line || *line == '#' || strstr(line, PERF_RECORD_PREFIX);
}

static bool is_place(const char *line)
{
	return strspn(line, " ") == 2 && perf_parse_place(line, &(PerfPlace){});
}

// A line is surely a header if a call chain follows it.
static bool find_chained(const char *text, unsigned *columns)
{
	g_autofree char *before = g_strdup("");
	unsigned common = PERF_ALL_COLUMNS, any = 0;
	int headers = 0, timed = 0;
	bool has_chains = false, is_candidate = false;

	for (int lines = 0; lines < MOST_LINES && *text; lines++) {
		char *line = peek_line(&text);
		has_chains |= is_chain_frame(line);
		if (is_chain_frame(line) && is_candidate) {
			unsigned own = columns_of(before);
			common &= own;
			any |= own;
			headers++;
			timed += !!(own & PERF_TIME);
		}
		is_candidate = *line && *line != '\t' && !(*before == '\t' && is_place(line));
		g_free(before);
		before = line;
	}
	// A stray line must not turn times into parts of threads' names.
	*columns = any & (common | PERF_COMM | (2 * timed > headers ? PERF_TIME : 0));
	return has_chains;
}

// Otherwise the first line is one, and so is any other with an event, or else with an address.
static unsigned find_unchained(const char *text)
{
	unsigned columns = 0;
	bool is_first = true;

	for (int lines = 0; lines < MOST_LINES && *text; lines++) {
		g_autofree char *line = peek_line(&text);
		if (is_remark(line) || is_chain_frame(line) ||
		    (!is_first && is_place(line) && !perf_find_code(line)))
			continue;
		unsigned own = columns_of(line);
		if (is_first)
			columns = own;
		else if (columns & PERF_EVENT ? own & PERF_EVENT : !!perf_find_code(line))
			columns = (columns & (own | PERF_COMM | PERF_TIME)) | (own & PERF_COMM);
		is_first = false;
	}
	return columns;
}

PerfLayout perf_layout_find(const char *text)
{
	PerfLayout layout;

	layout.has_chains = find_chained(text, &layout.columns);
	if (layout.columns)
		return layout;
	// An editor may also have put blank lines between the headers and their chains.
	unsigned columns = find_unchained(text);
	if (!layout.has_chains || columns & (PERF_TIME | PERF_EVENT))
		layout.columns = columns;
	return layout;
}

static bool ends_in_number(const char *line)
{
	Piece word = last_word(line, strchr(line, '\0'));

	return is_all(word, DIGITS ".eE+-") && trimmed(line, word.text).length;
}

static bool is_perf_line(const char *line)
{
	PerfHeader header;

	if (perf_parse_header(line, &header) &&
	    (header.tid || header.event.length || !ends_in_number(line)))
		return true;
	if (is_chain_frame(line))
		return !ends_in_number(line);
	perf_parse_timeless_header(line, PERF_ALL_COLUMNS, &header);
	if (header.columns & PERF_EVENT && header.columns & (PERF_TID | PERF_PERIOD) &&
	    !ends_in_number(line))
		return true;
	const char *code = perf_find_code(line);
	if (!code || memchr(line, ';', code - line))
		return false;
	Piece symbol = next_word(piece_end(next_word(code)));
	return (symbol.length && !is_all(symbol, DIGITS ".eE+-")) || !ends_in_number(line);
}

// Folded stacks have no time, and each of their lines ends in a number.
bool is_perf_script(const char *text)
{
	enum { LINES = 3 };

	for (int lines = 0; *text && lines < LINES;) {
		g_autofree char *line = peek_line(&text);
		if (perf_is_comment(&(PerfLayout){ PERF_TIME }, line))
			continue;
		if (is_perf_line(line))
			return true;
		lines++;
	}
	return false;
}
