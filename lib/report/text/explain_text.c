#include "report/text/printers.h"

#include <string.h>

#define NAME_COLUMN 18
#define PASSES_ON 0.9

static bool is_from(const json_t *frame, const char *origin)
{
	return !strcmp(field_text(frame, "summary_from"), origin);
}

// A model's words are marked, a comment's are quoted, and ours are plain.
static char *summary_text(const json_t *frame)
{
	const char *summary = field_text(frame, "summary");

	return !*summary ? g_strdup(*field_text(frame, "function") == '[' ? "" : "[no source]") :
	       is_from(frame, "model")	 ? g_strconcat("[model] ", summary, NULL) :
	       is_from(frame, "comment") ? g_strconcat("\"", summary, "\"", NULL) :
					   g_strdup(summary);
}

static void print_function(Page *page, const json_t *report, const json_t *frame, const char *mark,
			   size_t times)
{
	TextStyle style = *mark == '>' ? STYLE_BOLD : STYLE_PLAIN;
	int64_t cost = field_number(frame, "cost");
	g_autofree char *summary = summary_text(frame);
	int indent = NAME_COLUMN + (int)strlen(mark);

	page_printf(page, style, "%8s %6s %s", cost_text(report, cost).s,
		    share_text(report, cost).s, mark);
	page_frame(page, style, frame, page_room(page) - (int)strlen(" x1234"));
	if (times > 1)
		page_printf(page, STYLE_PLAIN, " x%zu", times);
	if (*summary && page_room(page) < g_utf8_strlen(summary, -1) + 3)
		page_printf(page, STYLE_PLAIN, "\n%*s", indent, "");
	else if (*summary)
		page_printf(page, STYLE_PLAIN, "  ");
	page_wrap(page,
		  is_from(frame, "kind") || !field_is_set(frame, "summary") ? STYLE_DIM :
									      STYLE_PLAIN,
		  summary, indent);
}

// What only passes its cost on to the next line needs no more words.
static void print_spending(Page *page, const json_t *report, const json_t *frame,
			   const json_t *next)
{
	g_autofree char *spends = g_strconcat("spends ", field_text(frame, "spends"), NULL);

	if ((double)field_number(next, "cost") < PASSES_ON * (double)field_number(frame, "cost")) {
		page_pad(page, NAME_COLUMN + 2);
		page_wrap(page, STYLE_DIM, spends, NAME_COLUMN + 2);
	}
	json_each(callee, json_object_get(frame, "callees"))
		if (!field_is_set(callee, "on_path") && !(next && is_from(frame, "kind")))
			print_function(page, report, callee, "    + ", 1);
}

// Recursion takes one line, and so does an interpreter between a script's frames.
static size_t run_length(const json_t *frames, size_t from, size_t culprit, bool *is_runtime)
{
	const json_t *first = json_array_get(frames, from), *next;
	const char *key = is_from(first, "kind") &&
					  strstr(field_text(first, "summary"), "interpreter") ?
				  "summary" :
				  "function";
	size_t length = 1;

	*is_runtime = !strcmp(key, "summary");
	while ((next = json_array_get(frames, from + length)) && from + length - 1 != culprit &&
	       !strcmp(field_text(next, key), field_text(first, key)))
		length++;
	return length;
}

static void print_frames(Page *page, const json_t *report)
{
	const json_t *frames = json_object_get(report, "frames");
	size_t culprit = field_number(report, "culprit");

	page_printf(page, STYLE_DIM, "%8s %6s   THE PATH IN ", "TOTAL", "");
	page_text(page, STYLE_DIM, field_text(report, "process"), 32);
	page_printf(page, STYLE_DIM, ", AND (+) OTHER COSTLY CALLS\n");
	for (size_t i = 0; i < json_array_size(frames); i++) {
		bool is_runtime;
		size_t length = run_length(frames, i, culprit, &is_runtime);
		const json_t *last = json_array_get(frames, i + length - 1);
		g_autoptr(json_t) shown = json_copy((json_t *)last);
		json_object_set(shown, "cost", json_object_get(json_array_get(frames, i), "cost"));
		if (is_runtime && length > 1)
			json_object_update_new(shown, json_pack("{so sn}", "function",
								json_sprintf("%zu frames", length),
								"line"));
		i += length - 1;
		print_function(page, report, shown, i == culprit ? "> " : "  ",
			       is_runtime ? 1 : length);
		print_spending(page, report, last, json_array_get(frames, i + 1));
	}
	page_printf(page, STYLE_PLAIN, "\n");
}

static void print_suggestion(Page *page, const char *suggestion)
{
	g_auto(GStrv) lines = g_strsplit(suggestion, "\n", 0);

	page_printf(page, STYLE_BOLD, "A fix, as the model suggests it. Nobody has checked it.\n");
	for (char **line = lines; *line; line++) {
		g_autoptr(GString) text = g_string_new(*line);
		g_string_replace(text, "\t", "    ", 0);
		page_printf(page, STYLE_DIM, "  | ");
		page_wrap(page, STYLE_PLAIN, text->str, 4);
	}
	page_printf(page, STYLE_PLAIN, "\n");
}

void explain_print(Page *page, const json_t *report)
{
	const json_t *excerpt = json_object_get(report, "excerpt");

	if (field_is_set(report, "finding"))
		finding_print(page, report, json_object_get(report, "finding"), "");
	if (json_array_size(json_object_get(report, "frames")))
		print_frames(page, report);
	listing_print_lines(page, report, excerpt, field_number(excerpt, "line"));
	if (field_is_set(report, "suggestion"))
		print_suggestion(page, field_text(report, "suggestion"));
}
