#include "sourcecode/describe.h"

#include "base/text.h"

#include <string.h>

#define MAX_CHARACTERS 200
#define MAX_COMMENT_LINES 200

static char *on_one_line(const char *text)
{
	GString *line = g_string_new(NULL);

	for (const char *at = text; *at; at++)
		if (!g_ascii_isspace(*at))
			g_string_append_c(line, *at);
		else if (line->len && line->str[line->len - 1] != ' ')
			g_string_append_c(line, ' ');
	if (text_cut(line->str, MAX_CHARACTERS))
		g_string_append(g_string_truncate(line, strlen(line->str)), "...");
	return g_strchomp(g_string_free(line, FALSE));
}

// Without the marks of comments, and without rulers.
static char *words_of(char *line)
{
	char *start = line + strspn(line, " \t/*#!=-"), *end = strchr(start, '\0');

	while (end > start && strchr(" \t/*#=-", end[-1]))
		end--;
	*end = '\0';
	return g_str_has_prefix(start, "@brief ") || g_str_has_prefix(start, "\\brief ") ?
		       start + strlen("@brief ") :
		       start;
}

// It ends with its paragraph, or where the tags for parameters begin.
static char *first_sentence(const char *comment)
{
	g_auto(GStrv) lines = g_strsplit(comment, "\n", 0);
	g_autoptr(GString) text = g_string_new(NULL);

	for (char **line = lines; *line; line++) {
		const char *words = words_of(*line);
		if (*words == '@' || (!*words && text->len))
			break;
		if (*words)
			g_string_append_c(g_string_append(text, words), ' ');
	}
	for (char *stop = text->str; (stop = strstr(stop, ". ")); stop++) {
		if (!g_ascii_islower(stop[2]) && !(stop - text->str >= 2 && stop[-2] == '.')) {
			stop[1] = '\0';
			break;
		}
	}
	return text->len ? on_one_line(text->str) : NULL;
}

static char *docstring(const Outline *outline, const Definition *definition)
{
	const char *code = outline->code + definition->body + 1;

	code += strspn(code, " \t\n");
	code += *code && strchr("rRuU", *code);
	const char *quote = outline->text + (code - outline->code);
	if (*code != '"' && *code != '\'')
		return NULL;
	g_autofree char *mark = g_strndup(quote, quote[1] == *quote && quote[2] == *quote ? 3 : 1);
	const char *start = quote + strlen(mark), *end = strstr(start, mark);
	g_autofree char *text = end ? g_strndup(start, end - start) : NULL;
	return text ? first_sentence(text) : NULL;
}

static bool is_comment(const Outline *outline, uint32_t line)
{
	g_autofree char *code = outline_code(outline, line);
	g_autofree char *text = outline_text(outline, line, line);

	return !*code && *g_strstrip(text);
}

char *describe_by_comment(const Outline *outline, const Definition *definition)
{
	char *own = outline->syntax == SYNTAX_PYTHON ? docstring(outline, definition) : NULL;
	uint32_t first = definition->first;

	if (own)
		return own;
	while (first > 1 && definition->first - first < MAX_COMMENT_LINES &&
	       is_comment(outline, first - 1))
		first--;
	g_autofree char *comment = outline_text(outline, first, definition->first - 1);
	return strstr(comment, "SPDX-") || strstr(comment, "Copyright") ? NULL :
									  first_sentence(comment);
}

char *describe_by_signature(const Outline *outline, const Definition *definition)
{
	uint32_t from = outline_start(
		outline, outline->syntax == SYNTAX_BRACES ? definition->first : definition->line);
	g_autofree char *text = g_strndup(outline->text + from, definition->body - from);

	return on_one_line(text);
}
