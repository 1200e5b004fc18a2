// How well what a person typed names a function.
#pragma once
#include <glib.h>

typedef enum {
	MATCH_NONE,
	MATCH_PART,   // anywhere in the name, in any case
	MATCH_SCOPED, // without its outer scopes, its template arguments, or Go's (*)
	MATCH_EXACT,
} Match;

typedef struct Pattern Pattern;

Pattern *pattern_new(const char *typed);
void pattern_free(Pattern *pattern);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Pattern, pattern_free)

// symbol may be mangled.
Match pattern_match(const Pattern *pattern, const char *symbol);

// The name with its parameters and its compiler's suffix, which tell copies apart. Caller frees.
char *full_name(const char *symbol);
