// For JSON that is too large to build as a tree first.
#pragma once
#include <glib.h>

// With its quotes.
void json_append_string(GString *out, const char *text);
// A comma, unless a list has just been opened.
GString *json_next_item(GString *out);
