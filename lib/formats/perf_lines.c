#include "formats/perf_lines.h"

#include "model/dict.h"

#define INLINED " (inlined)"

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

static bool parse_frame(const char *text, const char *end, PerfFrame *frame)
{
	Piece address = next_word(text);
	if (!is_all(address, HEX_DIGITS) || address.length > PERF_ADDRESS_WIDTH)
		return false;

	Piece rest = trimmed(piece_end(address), end);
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

bool perf_parse_frame(const char *text, PerfFrame *frame)
{
	return parse_frame(text, strchr(text, '\0'), frame);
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
	       !take_tail(&event, ":", PERF_MODIFIERS) && !memchr(event.text, '/', event.length);
}

const char *perf_find_address(const char *text)
{
	for (const char *at = text; *at;) {
		Piece word = next_word(at);
		if (piece_end(word) - at > PERF_ADDRESS_WIDTH && is_all(word, HEX_DIGITS))
			return at;
		at = piece_end(word);
	}
	return NULL;
}

bool perf_begins_later_column(Piece word)
{
	static const char *const starts[] = { "ABI:", "0x", "ilen:", "insn:", "IPC:", "N/A" };

	for (size_t i = 0; i < G_N_ELEMENTS(starts); i++)
		if (g_str_has_prefix(word.text, starts[i]))
			return true;
	return word.length && is_all((Piece){ word.text, word.length - 1 }, DIGITS) &&
	       strchr("KMG", piece_end(word)[-1]);
}

static const char *find_frame_end(const char *text)
{
	Piece word = next_word(text);
	bool has_module = false;

	for (Piece next; (next = next_word(piece_end(word))).length; word = next) {
		bool is_module_over = has_module && piece_end(word)[-1] == ')' &&
				      *next.text != '(' && piece_end(next)[-1] != ')';
		bool is_physical_address = next.text - piece_end(word) > 1 &&
					   is_all(next, HEX_DIGITS);
		if (is_module_over ||
		    (!has_module && (is_physical_address || perf_begins_later_column(next))))
			break;
		has_module |= next.text[0] == '(' && next.text[1] && strchr("/[", next.text[1]);
	}
	return piece_end(word);
}

// A tracepoint's fields, or the address of a sample's data, can come before it.
bool perf_header_frame(const PerfHeader *header, PerfFrame *frame)
{
	bool has_fields = perf_is_tracepoint(header->event);
	const char *found = has_fields ? NULL : header->rest;

	for (const char *at = header->rest; (at = perf_find_address(at));
	     at = piece_end(next_word(at)))
		found = at;
	return found && parse_frame(found, find_frame_end(found), frame) &&
	       (!has_fields || frame->module.length);
}
