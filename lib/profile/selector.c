#include "profile/selector.h"

#include "base/text.h"

#include <string.h>

// Bounds the backtracking that one label value can cause.
#define REGEX_LIMITS "(*LIMIT_MATCH=20000)"

typedef struct {
	Label label;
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
		g_free(selector->matchers[i].value);
		g_clear_pointer(&selector->matchers[i].regex, g_regex_unref);
	}
	g_free(selector);
}

static GRegex *compile(const char *pattern, GError **err)
{
	g_autoptr(GError) cause = NULL;
	// Alone first, so that it cannot close the group that anchors it.
	g_autoptr(GRegex) alone = g_regex_new(pattern, 0, 0, &cause);
	g_autofree char *anchored = g_strdup_printf(REGEX_LIMITS "\\A(?s:%s)\\z", pattern);
	GRegex *regex = alone ? g_regex_new(anchored, 0, 0, &cause) : NULL;

	return regex ?: fail_null(err, ERROR_USAGE, "%s", cause->message);
}

bool selector_add(Selector *selector, Label label, const char *value, bool is_regex, GError **err)
{
	if (selector->count == MAX_MATCHERS)
		return fail(err, ERROR_USAGE, "more than %d matchers; join some with =~\"a|b\"",
			    MAX_MATCHERS);
	if (strlen(value) > MAX_SELECTOR_BYTES || !g_utf8_validate(value, -1, NULL))
		return fail(err, ERROR_USAGE, "a value must be UTF-8 text of at most %d bytes",
			    MAX_SELECTOR_BYTES);
	GRegex *regex = NULL;
	if (is_regex && !(regex = compile(value, err)))
		return false;
	selector->matchers[selector->count++] = (Matcher){ label, false, g_strdup(value), regex };
	return true;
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

static bool parse_matcher(Selector *selector, const char **at, GError **err)
{
	g_autofree char *name = take_name(at);
	if (!name)
		return expected("a label", *at, err);
	int label = text_parse_choice(name, label_names, err);
	if (label < 0) {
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
	if (!selector_add(selector, label, value, is_regex, err))
		return false;
	selector->matchers[selector->count - 1].negated = negated;
	return true;
}

bool selector_parse(Selector *selector, const char *text, GError **err)
{
	if (strlen(text) > MAX_SELECTOR_BYTES)
		return fail(err, ERROR_USAGE, "a selector can have at most %d bytes",
			    MAX_SELECTOR_BYTES);
	const char *at = text;
	bool braces = take(&at, "{");

	while (take(&at, "") && *at && *at != '}') {
		if (!parse_matcher(selector, &at, err))
			return false;
		if (!take(&at, ","))
			break;
	}
	if (braces && !take(&at, "}"))
		return expected("',' or '}'", at, err);
	take(&at, "");
	return !*at || expected("nothing more", at, err);
}

bool selector_is_empty(const Selector *selector)
{
	return !selector->count;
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
			    label_names[matcher->label]);
	return found != matcher->negated;
}

bool selector_matches(const Selector *selector, const Dict *dict, uint32_t index, GError **err)
{
	const Thread *thread = dict_thread(dict, index);

	for (size_t i = 0; i < selector->count; i++) {
		const Matcher *matcher = &selector->matchers[i];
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

void selector_print(const Selector *selector, GString *out)
{
	static const char *const operators[2][2] = { { "=", "=~" }, { "!=", "!~" } };

	g_string_append_c(out, '{');
	for (size_t i = 0; i < selector->count; i++) {
		const Matcher *matcher = &selector->matchers[i];
		g_string_append_printf(out, "%s%s%s\"%s\"", i ? "," : "",
				       label_names[matcher->label],
				       operators[matcher->negated][matcher->regex != NULL],
				       matcher->value);
	}
	g_string_append_c(out, '}');
}
