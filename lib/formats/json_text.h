// JSON as text that is safe in a terminal, also piece by piece when it is too large for a tree.
#pragma once
#include <glib.h>
#include <jansson.h>

// As json_dumps(), but with every control character escaped: JSON itself allows DEL and C1.
void json_append(GString *out, const json_t *json, size_t flags);
// With its quotes.
void json_append_string(GString *out, const char *text);
// A comma, unless a list has just been opened.
GString *json_next_item(GString *out);
