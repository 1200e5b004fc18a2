#include "report/text/page.h"

#include "report/json/wait_words.h"
#include <inttypes.h>
#include <math.h>
#include <string.h>

#define MIN_NAME_WIDTH 24

void page_printf(Page *page, TextStyle style, const char *format, ...)
{
	static const char *const codes[] = { "", "\033[1m", "\033[2m", "\033[33m" };
	bool coloured = page->colour && style != STYLE_PLAIN;
	va_list args;

	g_string_append(page->text, coloured ? codes[style] : "");
	va_start(args, format);
	g_string_append_vprintf(page->text, format, args);
	va_end(args);
	g_string_append(page->text, coloured ? "\033[0m" : "");
}

void page_text(Page *page, TextStyle style, const char *text, int width)
{
	g_autofree char *safe = short_names_fit(page->names, text, width);
	page_printf(page, style, "%s", safe);
}

static int current_column(const Page *page)
{
	const char *start = page->text->str, *newline = memrchr(start, '\n', page->text->len);
	int column = 0;

	for (const char *at = newline ? newline + 1 : start; *at; at = g_utf8_next_char(at)) {
		if (*at == '\033')
			at = strchr(at, 'm');
		else
			column += g_unichar_iswide(g_utf8_get_char(at)) ? 2 : 1;
	}
	return column;
}

int page_room(const Page *page)
{
	return page->width - current_column(page);
}

void page_pad(Page *page, int column)
{
	page_printf(page, STYLE_PLAIN, "%*s", MAX(column - current_column(page), 0), "");
}

static void add_word(Page *page, TextStyle style, const char *word, int indent)
{
	if (g_utf8_strlen(word, -1) >= page_room(page))
		page_printf(page, STYLE_PLAIN, "\n%*s", indent, "");
	else
		g_string_append_c(page->text, ' ');
	page_printf(page, style, "%s", word);
}

void page_wrap_marked(Page *page, TextStyle style, const char *text, const char *mark, int indent)
{
	g_autofree char *safe = text_safe(text, 0);
	g_auto(GStrv) words = g_strsplit(safe, " ", 0);

	for (char **word = words; *word; word++)
		if (word == words)
			page_printf(page, style, "%s", *word);
		else
			add_word(page, style, *word, indent);
	if (mark)
		add_word(page, style, mark, indent);
	g_string_append_c(page->text, '\n');
}

void page_wrap(Page *page, TextStyle style, const char *text, int indent)
{
	page_wrap_marked(page, style, text, NULL, indent);
}

void page_frame(Page *page, TextStyle style, const json_t *frame, int width)
{
	const char *function = field_text(frame, "function");
	const char *module = text_basename(field_text(frame, "module"));
	g_autofree char *place = NULL;

	if (field_number(frame, "line") && frame_name_has_file(frame))
		place = g_strdup_printf(", line %" PRId64, field_number(frame, "line"));
	else if (field_number(frame, "line"))
		place = g_strdup_printf(" (%s:%" PRId64 ")",
					text_basename(field_text(frame, "file")),
					field_number(frame, "line"));
	else if (*module && !g_str_has_prefix(function, module))
		place = g_strdup_printf(*module == '[' ? " %s" : " (%s)", module);

	int place_width = place ? MIN((int)g_utf8_strlen(place, -1), 40) : 0;
	page_text(page, style, function, MAX(width - place_width, MIN_NAME_WIDTH));
	if (place)
		page_text(page, style == STYLE_BOLD ? STYLE_PLAIN : STYLE_DIM, place, place_width);
}

void page_omitted(Page *page, const json_t *report, const char *what)
{
	int64_t count = field_number(report, "omitted");
	int noun = (int)strcspn(what, " ");

	if (count)
		page_printf(page, STYLE_DIM, "%s more %.*s%s; see %s with --limit N\n",
			    text_count(count).s, noun - (count == 1), what, what + noun,
			    count == 1 ? "it" : "them");
}

// In percent; all zero if there is no time.
static void state_shares(const uint64_t ns[STATE_COUNT], double shares[STATE_COUNT])
{
	uint64_t total = ns[STATE_RUNNING] + ns[STATE_RUNNABLE] + ns[STATE_BLOCKED];

	for (int state = 0; state < STATE_COUNT; state++)
		shares[state] = 100.0 * (double)ns[state] / (double)MAX(total, 1);
}

char *state_shares_text(const uint64_t ns[STATE_COUNT])
{
	static const char *const words[STATE_COUNT] = { "running", "waiting for a CPU", "blocked" };
	GString *text = g_string_new(NULL);
	double shares[STATE_COUNT];

	state_shares(ns, shares);
	for (;;) {
		int most = 0;
		for (int state = 1; state < STATE_COUNT; state++)
			most = shares[state] > shares[most] ? state : most;
		if (shares[most] <= 0.5)
			return g_string_free(text, FALSE);
		g_string_append_printf(text, "%s%.0f%% %s", text->len ? ", " : "", shares[most],
				       words[most]);
		shares[most] = 0;
	}
}

char *states_text(const json_t *object)
{
	uint64_t ns[STATE_COUNT];

	field_states(object, ns);
	return state_shares_text(ns);
}

void page_state_columns(Page *page, const json_t *object)
{
	uint64_t ns[STATE_COUNT];
	double shares[STATE_COUNT];

	field_states(object, ns);
	state_shares(ns, shares);
	for (int state = 0; state < STATE_COUNT; state++) {
		int width = state ? 6 : 4;
		if (shares[state] > 0.5)
			page_printf(page, STYLE_PLAIN, "%*.0f%%", width - 1, shares[state]);
		else
			page_printf(page, STYLE_DIM, "%*s", width, "-");
	}
}

Short estimates_text(const uint64_t ns[ESTIMATES], uint64_t divisor)
{
	Short from = text_duration((int64_t)(ns[CONSERVATIVE] / MAX(divisor, 1)));
	Short to = text_duration((int64_t)(ns[AGGRESSIVE] / MAX(divisor, 1))), range;

	if (!strcmp(from.s, to.s))
		return to;
	char *unit = strchr(from.s, ' ');
	if (unit && g_str_has_suffix(to.s, unit))
		*unit = '\0';
	g_snprintf(range.s, sizeof(range.s), "%s-%s", from.s, to.s);
	return range;
}

Short latency_text(const json_t *object, const char *key, int64_t divisor)
{
	const json_t *estimates = json_object_get(object, key);

	return estimates_text((uint64_t[]){ field_number(estimates, "conservative"),
					    field_number(estimates, "aggressive") },
			      divisor);
}

Short clock_text(const char *instant)
{
	g_autoptr(GDateTime) utc = g_date_time_new_from_iso8601(instant, NULL);
	g_autoptr(GDateTime) local = utc ? g_date_time_to_local(utc) : NULL;
	Short text = { "?" };

	if (g_str_has_prefix(instant, "boot+"))
		g_snprintf(text.s, sizeof(text.s), "boot+%.3f",
			   floor(g_ascii_strtod(instant + strlen("boot+"), NULL) * 1000) / 1000);
	else if (local)
		g_snprintf(text.s, sizeof(text.s), "%02d:%02d:%06.3f", g_date_time_get_hour(local),
			   g_date_time_get_minute(local),
			   floor(g_date_time_get_seconds(local) * 1000) / 1000);
	return text;
}

Short count_or_dash(const json_t *object, const char *key)
{
	return field_is_set(object, key) ? text_count(field_number(object, key)) : (Short){ "-" };
}

Short duration_or_dash(const json_t *object, const char *key)
{
	return field_is_set(object, key) ? text_duration(field_number(object, key)) :
					   (Short){ "-" };
}
