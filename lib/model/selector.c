#include "model/selector.h"

#include "base/text.h"

#include <string.h>

// Each bounds the backtracking that one text can cause. The count would start again at each
// position of a search, so a search is written as an anchored match too.
#define WHOLE_REGEX "(*LIMIT_MATCH=20000)\\A(?s:%s)\\z"
#define PART_REGEX "(*LIMIT_MATCH=200000)\\A(?s:.*?(?:%s))"

typedef struct {
	Label label; // LABEL_COUNT if threads do not have it
	char *name;
	bool negated;
	char *value;
	GRegex *regex; // NULL to compare
} Matcher;

struct Selector {
	Matcher matchers[MAX_MATCHERS];
	size_t count;
};

Selector *selector_new(void)
{
	return g_new0(Selector, 1);
}

void selector_free(Selector *selector)
{
	for (size_t i = 0; i < selector->count; i++) {
		g_free(selector->matchers[i].name);
		g_free(selector->matchers[i].value);
		g_clear_pointer(&selector->matchers[i].regex, g_regex_unref);
	}
	g_free(selector);
}

GRegex *selector_regex(const char *pattern, bool whole, GError **err)
{
	g_autoptr(GError) cause = NULL;
	// Alone first, so that it cannot close the group that anchors it.
	g_autoptr(GRegex) alone = g_regex_new(pattern, 0, 0, &cause);
	g_autofree char *anchored = g_strdup_printf(whole ? WHOLE_REGEX : PART_REGEX, pattern);
	GRegex *regex = alone ? g_regex_new(anchored, 0, 0, &cause) : NULL;

	return regex ?: fail_null(err, ERROR_USAGE, "%s", cause->message);
}

static Label find_label(const char *name)
{
	Label label = 0;

	while (label < LABEL_COUNT && strcmp(name, label_names[label]) != 0)
		label++;
	return label;
}

static bool add_matcher(Selector *selector, const char *name, const char *value, bool is_regex,
			GError **err)
{
	if (selector->count == MAX_MATCHERS)
		return fail(err, ERROR_USAGE, "more than %d matchers; join some with =~\"a|b\"",
			    MAX_MATCHERS);
	if (strlen(value) > MAX_SELECTOR_BYTES || !g_utf8_validate(value, -1, NULL))
		return fail(err, ERROR_USAGE, "a value must be UTF-8 text of at most %d bytes",
			    MAX_SELECTOR_BYTES);
	GRegex *regex = NULL;
	if (is_regex && !(regex = selector_regex(value, true, err)))
		return false;
	selector->matchers[selector->count++] = (Matcher){ find_label(name), g_strdup(name), false,
							   g_strdup(value), regex };
	return true;
}

bool selector_add(Selector *selector, Label label, const char *value, bool is_regex, GError **err)
{
	return add_matcher(selector, label_names[label], value, is_regex, err);
}

static bool take(const char **at, const char *token)
{
	*at += strspn(*at, " \t\r\n");
	if (!g_str_has_prefix(*at, token))
		return false;
	*at += strlen(token);
	return true;
}

// An escape that means nothing in a string stays as it is, so that "a\.b" works as a regex.
static void append_escape(GString *text, char c)
{
	if (c == 'n' || c == 't')
		g_string_append_c(text, c == 'n' ? '\n' : '\t');
	else
		g_string_append_printf(text, strchr("\\\"'", c) ? "%c" : "\\%c", c);
}

static char *take_quoted(const char **at)
{
	take(at, "");
	char quote = **at;
	if (!quote || !strchr("\"'`", quote))
		return NULL;

	g_autoptr(GString) text = g_string_new(NULL);
	for (const char *c = *at + 1; *c; c++) {
		if (*c == quote) {
			*at = c + 1;
			return g_strdup(text->str);
		}
		if (*c == '\\' && c[1] && quote != '`')
			append_escape(text, *++c);
		else
			g_string_append_c(text, *c);
	}
	return NULL;
}

static char *take_name(const char **at)
{
	char *name = take_quoted(at);
	if (name)
		return name;
	size_t length = strspn(*at, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_");
	*at += length;
	return length ? g_strndup(*at - length, length) : NULL;
}

static bool expected(const char *what, const char *at, GError **err)
{
	return fail(err, ERROR_USAGE, "expected %s %s%.20s%s; write it like {comm=~\"post.*\"}",
		    what, *at ? "at '" : "at the end", at, *at ? "'" : "");
}

static bool parse_matcher(Selector *selector, const char **at, bool any_label, GError **err)
{
	g_autofree char *name = take_name(at);
	if (!name)
		return expected("a label", *at, err);
	if (!any_label && text_parse_choice(name, label_names, err) < 0) {
		g_prefix_error(err, "the label ");
		return false;
	}

	bool negated = take(at, "!");
	bool is_regex = take(at, negated ? "~" : "=~");
	if (!is_regex && !take(at, "="))
		return expected("=, !=, =~ or !~", *at, err);
	g_autofree char *value = take_quoted(at);
	if (!value)
		return expected("a value in quotes", *at, err);
	if (!add_matcher(selector, name, value, is_regex, err))
		return false;
	selector->matchers[selector->count - 1].negated = negated;
	return true;
}

static bool parse(Selector *selector, const char *text, bool any_label, GError **err)
{
	if (strlen(text) > MAX_SELECTOR_BYTES)
		return fail(err, ERROR_USAGE, "a selector can have at most %d bytes",
			    MAX_SELECTOR_BYTES);
	const char *at = text;
	bool braces = take(&at, "{");

	while (take(&at, "") && *at && *at != '}') {
		if (!parse_matcher(selector, &at, any_label, err))
			return false;
		if (!take(&at, ","))
			break;
	}
	if (braces && !take(&at, "}"))
		return expected("',' or '}'", at, err);
	take(&at, "");
	return !*at || expected("nothing more", at, err);
}

bool selector_parse(Selector *selector, const char *text, GError **err)
{
	return parse(selector, text, false, err);
}

bool selector_parse_any(Selector *selector, const char *text, GError **err)
{
	return parse(selector, text, true, err);
}

bool selector_is_empty(const Selector *selector)
{
	return !selector->count;
}

bool selector_mentions(const Selector *selector, const char *label)
{
	for (size_t i = 0; i < selector->count; i++)
		if (!strcmp(selector->matchers[i].name, label))
			return true;
	return false;
}

static bool matcher_holds(const Matcher *matcher, const char *value, GError **err)
{
	if (!matcher->regex)
		return !strcmp(value, matcher->value) != matcher->negated;

	g_autoptr(GError) cause = NULL;
	bool found = g_regex_match_full(matcher->regex, value, -1, 0, 0, NULL, &cause);
	if (cause)
		return fail(err, ERROR_USAGE,
			    "the regular expression for %s takes too many steps; simplify it",
			    matcher->name);
	return found != matcher->negated;
}

bool selector_matches(const Selector *selector, const Dict *dict, uint32_t index, GError **err)
{
	const Thread *thread = dict_thread(dict, index);

	for (size_t i = 0; i < selector->count; i++) {
		const Matcher *matcher = &selector->matchers[i];
		if (matcher->label == LABEL_COUNT)
			continue;
		char number[16];
		const char *value = number;
		if (matcher->label < LABEL_STRINGS)
			value = dict_label(dict, index, matcher->label);
		else
			g_snprintf(number, sizeof(number), "%u",
				   matcher->label == LABEL_PID ? thread->pid : thread->tid);
		if (!matcher_holds(matcher, value, err))
			return false;
	}
	return true;
}

bool selector_matches_others(const Selector *selector,
			     const char *(*read)(const char *label, const void *context),
			     const void *context, GError **err)
{
	for (size_t i = 0; i < selector->count; i++) {
		const Matcher *matcher = &selector->matchers[i];
		if (matcher->label == LABEL_COUNT &&
		    !matcher_holds(matcher, read(matcher->name, context), err))
			return false;
	}
	return true;
}

// Prometheus's format has these three escapes and no others.
void selector_append_value(GString *out, const char *value, size_t length)
{
	g_string_append_c(out, '"');
	for (const char *end = value + length; value < end; value++) {
		if (*value == '\\' || *value == '"' || *value == '\n')
			g_string_append_c(out, '\\');
		g_string_append_c(out, *value == '\n' ? 'n' : *value);
	}
	g_string_append_c(out, '"');
}

void selector_print(const Selector *selector, GString *out)
{
	static const char *const operators[2][2] = { { "=", "=~" }, { "!=", "!~" } };

	g_string_append_c(out, '{');
	for (size_t i = 0; i < selector->count; i++) {
		const Matcher *matcher = &selector->matchers[i];
		g_string_append_printf(out, "%s%s%s", i ? "," : "", matcher->name,
				       operators[matcher->negated][matcher->regex != NULL]);
		selector_append_value(out, matcher->value, strlen(matcher->value));
	}
	g_string_append_c(out, '}');
}
