// Source lines beside their costs, for a terminal.
#include "report/text/printers.h"

#include <inttypes.h>
#include <string.h>

#define TAB_WIDTH 4
#define SHOWN_NEIGHBOURS 8
#define MIN_CODE_WIDTH 40
#define MARKED_CODE_WIDTH 200

static const json_t *listing_subject(const json_t *listing)
{
	json_each(function, json_object_get(listing, "functions"))
		if (field_is_set(function, "subject"))
			return function;
	return NULL;
}

static const json_t *listing_line(const json_t *listing, int64_t number)
{
	json_each(line, json_object_get(listing, "lines"))
		if (field_number(line, "line") == number)
			return line;
	return NULL;
}

static void print_amount(Page *page, const json_t *report, TextStyle style, int64_t cost)
{
	page_printf(page, style, "%8s %6s ", cost ? cost_text(report, cost).s : "",
		    cost ? share_text(report, cost).s : "");
}

// Cut at its end, where a name would be cut in the middle.
static void print_code(Page *page, TextStyle style, const char *code)
{
	g_autoptr(GString) text = g_string_new(code);
	long room = style == STYLE_BOLD ? MARKED_CODE_WIDTH : MAX(page_room(page), MIN_CODE_WIDTH);

	for (char *tab; (tab = strchr(text->str, '\t')) && tab - text->str < room;) {
		long at = tab - text->str;
		*tab = ' ';
		g_string_insert_len(text, at, "   ", TAB_WIDTH - 1 - at % TAB_WIDTH);
	}
	g_autofree char *safe = text_safe(g_strchomp(text->str), 0);
	bool is_long = g_utf8_strlen(safe, -1) > room;
	if (is_long)
		*g_utf8_offset_to_pointer(safe, room - 3) = '\0';
	page_printf(page, style, "%s%s\n", safe, is_long ? "..." : "");
}

static void print_line(Page *page, const json_t *report, const json_t *costs, int64_t number,
		       const char *code, bool is_marked)
{
	TextStyle style = is_marked ? STYLE_BOLD : STYLE_PLAIN;
	int64_t own = field_number(costs, "own");

	page_printf(page, style, "%8s ", own ? cost_text(report, own).s : "");
	print_amount(page, report, style, field_number(costs, "total"));
	if (costs)
		page_state_columns(page, json_object_get(costs, "total_states"));
	else
		page_printf(page, STYLE_PLAIN, "%*s", (int)strlen(STATE_HEADINGS), "");
	page_printf(page, is_marked ? STYLE_BOLD : STYLE_DIM, " %c%5" PRId64 "%s",
		    is_marked ? '>' : ' ', number, *code ? "  " : "");
	print_code(page, style, code);
}

void listing_print_lines(Page *page, const json_t *report, const json_t *listing, int64_t marked)
{
	g_auto(GStrv) codes = g_strsplit(field_text(listing, "text"), "\n", 0);
	const json_t *lines = json_object_get(listing, "lines");
	const char *path = field_text(json_object_get(listing, "source"), "path");
	int64_t number = field_number(listing, "first");

	if (!*codes && !json_array_size(lines))
		return;
	page_text(page, STYLE_BOLD, *codes ? path : field_text(listing, "file"), 0);
	page_printf(page, STYLE_DIM, "\n%8s %8s %6s " STATE_HEADINGS "   LINE\n", "OWN", "TOTAL",
		    "");
	for (char **code = codes; *code && (**code || code[1]); code++, number++)
		print_line(page, report, listing_line(listing, number), number, *code,
			   number == marked);
	json_each(line, *codes ? NULL : lines)
		print_line(page, report, line, field_number(line, "line"), "",
			   field_number(line, "line") == marked);
	page_printf(page, STYLE_PLAIN, "\n");
}

static void print_neighbours(Page *page, const json_t *report, const json_t *list, bool are_callees)
{
	if (!json_array_size(list))
		return;
	page_printf(page, STYLE_DIM, "%s\n", are_callees ? "Calls" : "Called by");
	for (size_t i = 0; i < MIN(json_array_size(list), SHOWN_NEIGHBOURS); i++) {
		const json_t *other = json_array_get(list, i);
		print_amount(page, report, STYLE_PLAIN, field_number(other, "cost"));
		page_printf(page, STYLE_PLAIN, " ");
		page_frame(page, STYLE_PLAIN, other,
			   page_room(page) - (int)strlen(" from line 12345"));
		if (are_callees && field_number(other, "call_line"))
			page_printf(page, STYLE_DIM, " from line %" PRId64,
				    field_number(other, "call_line"));
		page_printf(page, STYLE_PLAIN, "\n");
	}
	if (json_array_size(list) > SHOWN_NEIGHBOURS)
		page_printf(page, STYLE_DIM, "%17sand others; see them with --json\n", "");
	page_printf(page, STYLE_PLAIN, "\n");
}

void listing_print(Page *page, const json_t *report, const json_t *listing)
{
	const json_t *subject = listing_subject(listing);

	if (!subject)
		return;
	page_text(page, STYLE_BOLD, field_text(subject, "function"), page_room(page) / 2);
	page_printf(page, STYLE_PLAIN, ": %s in all, %s of its own\n\n",
		    cost_text(report, field_number(subject, "total")).s,
		    cost_text(report, field_number(subject, "own")).s);
	listing_print_lines(page, report, listing, field_number(subject, "line"));
	print_neighbours(page, report, json_object_get(subject, "callers"), false);
	print_neighbours(page, report, json_object_get(subject, "callees"), true);
}
