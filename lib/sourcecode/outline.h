// A source file's lines, and the functions that it defines. It goes by the shape of the text, for
// Python, Ruby and the languages with braces, and is no parser.
#pragma once
#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef enum {
	SYNTAX_BRACES,
	SYNTAX_GO,
	SYNTAX_RUST,
	SYNTAX_PYTHON,
	SYNTAX_RUBY,
	SYNTAX_PHP
} Syntax;

typedef struct {
	char *text;
	char *code;	// the same, with comments and the insides of strings blanked
	GArray *starts; // uint32_t: where each line begins, and then the text's end
	Syntax syntax;
} Outline;

// Lines count from 1.
typedef struct {
	uint32_t first; // with its return type, template head and decorators
	uint32_t line;	// that has its name
	uint32_t last;
	uint32_t body; // where in the text its brace or colon is
} Definition;

// Takes text, which is UTF-8 with LF line ends. path only gives the language.
Outline *outline_new(char *text, const char *path);
void outline_free(Outline *outline);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Outline, outline_free)

static inline uint32_t outline_length(const Outline *outline)
{
	return outline->starts->len - 1;
}

static inline uint32_t outline_start(const Outline *outline, uint32_t line)
{
	return g_array_index(outline->starts, uint32_t, CLAMP(line, 1, outline->starts->len) - 1);
}

// Without the last line's end. Lines beyond the file's are empty. Caller frees.
char *outline_text(const Outline *outline, uint32_t first, uint32_t last);
// One line's code, without blanks around it. Caller frees.
char *outline_code(const Outline *outline, uint32_t line);

// The Definitions of a source_name(), in the file's order. Caller frees.
GArray *outline_definitions(const Outline *outline, const char *name);
// That of a frame's function which is nearest to the line. False if there is none, or if there
// are several and line is 0.
bool outline_find(const Outline *outline, const char *function, uint32_t line, Definition *found);
