#include "sourcecode/outline.h"

#include "base/intern.h"
#include "classify/frame_names.h"
#include "classify/language.h"

#include <string.h>

#define BLANKS " \t\n\f"
#define MAX_DEFINITIONS 64
#define MAX_HEAD_BYTES 4000 // from a function's name to its body
#define MAX_LINES_ABOVE 8

static Syntax syntax_of(const char *path)
{
	static const Syntax syntaxes[LANGUAGE_COUNT] = { [LANGUAGE_GO] = SYNTAX_GO,
							 [LANGUAGE_RUST] = SYNTAX_RUST,
							 [LANGUAGE_PYTHON] = SYNTAX_PYTHON,
							 [LANGUAGE_RUBY] = SYNTAX_RUBY,
							 [LANGUAGE_PHP] = SYNTAX_PHP };

	return syntaxes[language_of_file(path)];
}

// Ruby ends a method with a word, but so much else too that its layout says more.
static bool goes_by_indent(Syntax syntax)
{
	return syntax == SYNTAX_PYTHON || syntax == SYNTAX_RUBY;
}

// After the closing quote. A quote that its line does not close is none: a lifetime in Rust, or
// a separator of digits.
static const char *string_end(const char *at, Syntax syntax)
{
	bool is_triple = at[1] == *at && at[2] == *at && (syntax == SYNTAX_PYTHON || *at == '"');
	bool spans_lines = is_triple || *at == '`' || (syntax == SYNTAX_RUST && *at == '"');
	size_t width = is_triple ? 3 : 1;

	if (syntax == SYNTAX_RUST && *at == '\'' && at[1] != '\\' && (!at[1] || at[2] != '\''))
		return NULL;
	for (const char *end = at + width; *end && (spans_lines || *end != '\n'); end++) {
		if (!strncmp(end, at, width))
			return end + width;
		end += *end == '\\' && *at != '`' && end[1];
	}
	return spans_lines ? strchr(at, '\0') : NULL;
}

static const char *comment_end(const char *at, Syntax syntax)
{
	bool is_hash = *at == '#' &&
		       (goes_by_indent(syntax) || (syntax == SYNTAX_PHP && at[1] != '['));

	if (is_hash || (!goes_by_indent(syntax) && at[0] == '/' && at[1] == '/'))
		return strchrnul(at, '\n');
	if (goes_by_indent(syntax) || at[0] != '/' || at[1] != '*')
		return NULL;
	for (at += 2; *at; at++)
		if (at[0] == '*' && at[1] == '/')
			return at + 2;
	return at;
}

// A string keeps its first quote, so that its line still has code.
static char *blanked(const char *text, Syntax syntax)
{
	char *code = g_strdup(text);

	for (const char *at = text; *at;) {
		bool is_quote = strchr("\"'`", *at);
		const char *end = is_quote ? string_end(at, syntax) : comment_end(at, syntax);
		for (at += is_quote || !end; end && at < end; at++)
			code[at - text] = *at == '\n' ? '\n' : ' ';
	}
	return code;
}

Outline *outline_new(char *text, const char *path)
{
	Outline outline = { text, blanked(text, syntax_of(path)), array_new(uint32_t),
			    syntax_of(path) };

	for (const char *at = text;; at += !!*at) {
		g_array_append_vals(outline.starts, &(uint32_t){ at - text }, 1);
		if (!*at)
			return g_memdup2(&outline, sizeof(outline));
		at = strchrnul(at, '\n');
	}
}

void outline_free(Outline *outline)
{
	g_free(outline->text);
	g_free(outline->code);
	g_array_unref(outline->starts);
	g_free(outline);
}

char *outline_text(const Outline *outline, uint32_t first, uint32_t last)
{
	uint32_t from = outline_start(outline, first);
	uint32_t to = MAX(outline_start(outline, MIN(last, UINT32_MAX - 1) + 1), from);

	return g_strndup(outline->text + from,
			 to - from - (to > from && outline->text[to - 1] == '\n'));
}

char *outline_code(const Outline *outline, uint32_t line)
{
	const char *start = outline->code + outline_start(outline, line);
	return g_strstrip(g_strndup(start, strcspn(start, "\n")));
}

static uint32_t line_at(const Outline *outline, const char *at)
{
	uint32_t low = 1, high = outline_length(outline);

	while (low < high) {
		uint32_t middle = (low + high + 1) / 2;
		if (outline_start(outline, middle) <= at - outline->code)
			low = middle;
		else
			high = middle - 1;
	}
	return low;
}

static bool is_letter(char c)
{
	return g_ascii_isalnum(c) || c == '_' || c == '$' || c & 0x80;
}

// After the bracket that closes the one at `at`; NULL if that is not within limit bytes.
static const char *skip_group(const char *at, const char pair[2], size_t limit)
{
	for (int depth = 0; *at && limit--; at++) {
		depth += *at == pair[0] ? 1 : *at == pair[1] ? -1 : 0;
		if (!depth)
			return at + 1;
	}
	return NULL;
}

static const char *after_parameters(const char *at)
{
	at += strspn(at, " \t");
	if (*at == '<' || *at == '[')
		at = skip_group(at, *at == '<' ? "<>" : "[]", MAX_HEAD_BYTES);
	at = at ? at + strspn(at, BLANKS) : "";
	return *at == '(' ? skip_group(at, "()", MAX_HEAD_BYTES) : NULL;
}

// Past qualifiers, result types and a constructor's initialisers. A call ends before it has one.
static const char *find_body(const char *at, Syntax syntax)
{
	const char *start = at, *refusals = syntax == SYNTAX_BRACES ? ";)]}=?|.+" : ";)]}";
	char opener = syntax == SYNTAX_PYTHON ? ':' : '{';

	while (at && *at && *at != opener && at - start < MAX_HEAD_BYTES) {
		if (strchr(refusals, *at) && !(*at == '.' && is_letter(at[-1])))
			return NULL;
		at = *at == '(' || *at == '[' ?
			     skip_group(at, *at == '(' ? "()" : "[]", MAX_HEAD_BYTES) :
			     at + 1;
		// Braces right after a word: interface{} in Go, or member{1} in C++.
		if (at && *at == '{' && is_letter(at[-1]) && syntax != SYNTAX_PYTHON &&
		    (syntax == SYNTAX_GO ? at[1] == '}' : !!memchr(start, ':', at - start)))
			at = skip_group(at, "{}", MAX_HEAD_BYTES);
	}
	return at && *at == opener ? at : NULL;
}

// JavaScript often gives a function its name by `f = async (a) => {` or `f: function (a) {`.
// Returns where the parameters would be.
static const char *after_assignment(const char *at)
{
	static const char *const words[] = { "async", "function" };

	at += strspn(at, " \t");
	if ((*at != '=' && *at != ':') || (at[1] != ' ' && at[1] != '('))
		return at;
	at++;
	for (size_t i = 0; i < G_N_ELEMENTS(words); i++) {
		at += strspn(at, " \t");
		at += g_str_has_prefix(at, words[i]) ? strlen(words[i]) : 0;
	}
	return at;
}

static const char *body_after_name(const char *at, Syntax syntax)
{
	if (syntax == SYNTAX_RUBY)
		return after_parameters(at) ?: at;
	const char *rest = after_parameters(syntax == SYNTAX_BRACES ? after_assignment(at) : at);
	return rest ? find_body(rest + (g_str_has_prefix(rest, " => {") ? strlen(" =>") : 0),
				syntax) :
		      NULL;
}

// What stands before a name on its line tells a definition from a call.
static bool may_define(const Outline *outline, uint32_t line, const char *name)
{
	static const char *const keywords[] = { [SYNTAX_GO] = "func",
						[SYNTAX_RUST] = "fn",
						[SYNTAX_PYTHON] = "def",
						[SYNTAX_RUBY] = "def",
						[SYNTAX_PHP] = "function" };
	const char *start = MAX(outline->code + outline_start(outline, line),
				name - MAX_HEAD_BYTES);
	g_autofree char *before = g_strstrip(g_strndup(start, name - start));

	if (outline->syntax == SYNTAX_GO && g_str_has_prefix(before, "func ("))
		return !*(skip_group(before + strlen("func "), "()", MAX_HEAD_BYTES) ?: "open");
	if (outline->syntax == SYNTAX_RUBY && g_str_has_suffix(before, "def self."))
		return true;
	if (outline->syntax != SYNTAX_BRACES)
		return g_str_has_suffix(before, keywords[outline->syntax]);
	return !*before || !(strchr(".=(,!?~", strchr(before, '\0')[-1]) ||
			     g_str_has_suffix(before, "->") || g_str_has_suffix(before, " :") ||
			     g_str_has_suffix(before, "new") || !strcmp(before, ":"));
}

static size_t indent_of(const Outline *outline, uint32_t line)
{
	return strspn(outline->code + outline_start(outline, line), " \t");
}

static bool starts_with_word(const char *code, const char *word)
{
	return !strncmp(code, word, strlen(word)) && !is_letter(code[strlen(word)]);
}

static uint32_t last_line(const Outline *outline, uint32_t line, const char *body)
{
	uint32_t last = line_at(outline, body);

	if (!goes_by_indent(outline->syntax)) {
		const char *end = skip_group(body, "{}", SIZE_MAX);
		return end ? line_at(outline, end - 1) : outline_length(outline);
	}
	for (uint32_t next = last + 1; next <= outline_length(outline); next++) {
		size_t indent = indent_of(outline, next);
		if (strchr("\n", outline->code[outline_start(outline, next) + indent]))
			continue;
		const char *code = outline->code + outline_start(outline, next) + indent;
		bool is_rubys = outline->syntax == SYNTAX_RUBY &&
				indent == indent_of(outline, line);
		if (is_rubys && starts_with_word(code, "end"))
			return next;
		if (indent <= indent_of(outline, line) &&
		    !(is_rubys &&
		      (starts_with_word(code, "rescue") || starts_with_word(code, "ensure"))))
			break;
		last = next;
	}
	return last;
}

// In Python these lines are decorators; elsewhere they belong to it unless they end something.
static uint32_t first_line(const Outline *outline, uint32_t line)
{
	uint32_t first = line;

	for (; first > 1 && line - first < MAX_LINES_ABOVE; first--) {
		g_autofree char *above = outline_code(outline, first - 1);
		bool belongs = *above == '@' || g_str_has_prefix(above, "#[") ||
			       (outline->syntax == SYNTAX_BRACES && *above && *above != '#' &&
				!strchr(";{}:\\", strchr(above, '\0')[-1]));
		if (!belongs)
			break;
	}
	return first;
}

GArray *outline_definitions(const Outline *outline, const char *name)
{
	GArray *found = array_new(Definition);
	const char *code = outline->code;
	size_t length = strlen(name);

	for (const char *at = code; found->len < MAX_DEFINITIONS && (at = strstr(at, name));
	     at += length) {
		if ((at > code && is_letter(at[-1])) || is_letter(at[length]))
			continue;
		const char *body = body_after_name(at + length, outline->syntax);
		uint32_t line = body ? line_at(outline, at) : 0;
		if (!body || !may_define(outline, line, at))
			continue;
		Definition definition = { first_line(outline, line), line,
					  last_line(outline, line, body), body - code };
		g_array_append_val(found, definition);
	}
	return found;
}

bool outline_find(const Outline *outline, const char *function, uint32_t line, Definition *found)
{
	g_autofree char *name = source_name(function);
	g_autoptr(GArray) all = name ? outline_definitions(outline, name) : array_new(Definition);
	uint32_t least = UINT32_MAX;

	array_each(const Definition, each, all) {
		uint32_t distance = line < each->first ? each->first - line :
							 line - MIN(line, each->last);
		if (distance <= least)
			*found = *each;
		least = MIN(least, distance);
	}
	return all->len == 1 || (all->len && line);
}
