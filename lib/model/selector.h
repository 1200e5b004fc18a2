// Picks threads by their labels, in Prometheus's notation: {comm=~"post.*",user!="root"}
#pragma once
#include "base/error.h"
#include "model/dict.h"

#define MAX_SELECTOR_BYTES 4096
#define MAX_MATCHERS 32

// Matches a thread if all its matchers do; a new one has none.
typedef struct Selector Selector;

Selector *selector_new(void);
void selector_free(Selector *selector);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Selector, selector_free)

// Adds the matchers in text. The braces may be left out.
bool selector_parse(Selector *selector, const char *text, GError **err);
// The same, but a label need not be one that threads have. selector_matches() passes over those,
// and selector_matches_others() decides on them.
bool selector_parse_any(Selector *selector, const char *text, GError **err);
// Adds label="value", or label=~"value" if is_regex.
bool selector_add(Selector *selector, Label label, const char *value, bool is_regex, GError **err);

bool selector_is_empty(const Selector *selector);
bool selector_mentions(const Selector *selector, const char *label);
// Returns false and sets err if a regular expression takes too many steps.
bool selector_matches(const Selector *selector, const Dict *dict, uint32_t thread, GError **err);
// read gives a label's value, or "" if there is no such label.
bool selector_matches_others(const Selector *selector,
			     const char *(*read)(const char *label, const void *context),
			     const void *context, GError **err);
// As selector_parse() reads it.
void selector_print(const Selector *selector, GString *out);
// So many bytes of it, in quotes.
void selector_append_value(GString *out, const char *value, size_t length);

// A regular expression whose cost is bounded: a match fails with an error after too many steps.
// It must match the whole text, or else any part of it.
GRegex *selector_regex(const char *pattern, bool whole, GError **err);
