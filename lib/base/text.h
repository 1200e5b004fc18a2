// Text for people and from people.
#pragma once
#include "base/error.h"

#include <stdint.h>

// A short string by value, so that it can be an argument to printf: text_duration(ns).s
typedef struct {
	char s[48];
} Short;

// Three significant digits: "850 ns", "12.3 ms", "4.20 s", "3m05s".
Short text_duration(int64_t ns);
// "1,234,567"
Short text_count(uint64_t count);
// Three significant digits, by thousands: "512 B", "4.10 kB", or without a unit "1.23 G".
Short text_scaled(uint64_t amount, const char *unit);
// "12.3%"; never "0.0%" or "100%" unless that is exact.
Short text_percent(double share);
// Longer than any host stays up. An earlier time is from a clock that counts since boot.
#define FIRST_DATE_NS (20LL * 365 * 86400 * 1000000000)
// RFC 3339 in UTC, with nanoseconds; before FIRST_DATE_NS, "boot+12.500000000".
Short text_instant(int64_t unix_ns);

// Appends text with everything that could steer a terminal written as an escape.
void text_append_safe(GString *out, const char *text);
// The same as a new string of at most width characters if width > 0. A qualified name loses its
// template arguments or its signature first, and then any text its middle.
char *text_safe(const char *text, int width);
// Ends UTF-8 text after at most that many characters. Returns whether anything was cut off.
bool text_cut(char *text, long characters);
// A copy of those bytes, of at most max_bytes (16 or more). A longer name keeps its start, and
// ends in a hash of the whole, so that it stays apart from others with that start. Caller frees.
char *text_bounded(const char *text, size_t length, size_t max_bytes);

// The part after the last slash. Borrowed from path.
const char *text_basename(const char *path);

// Whether one of the patterns, which have * and ? and are separated by spaces, matches the whole
// name.
bool text_matches_glob(const char *patterns, const char *name);

// Each names the accepted forms when it fails.
bool text_parse_number(const char *text, uint64_t min, uint64_t max, uint64_t *number,
		       GError **err);
bool text_parse_bool(const char *text, bool *value, GError **err);
// "90s", "10m", "1h30m", "2d"; a bare number counts in bare_unit_ns unless that is 0.
bool text_parse_duration(const char *text, int64_t bare_unit_ns, int64_t *ns, GError **err);
// "10m" (ago), "now", "03:10" (its latest occurrence, local time), RFC 3339, Unix time, or
// "boot+12.5" for a clock that counts seconds since boot.
bool text_parse_instant(const char *text, int64_t now_ns, int64_t *unix_ns, GError **err);
// Returns the index of text among the NULL-terminated choices, or -1.
int text_parse_choice(const char *text, const char *const *choices, GError **err);

#define NO_BREAK_SPACE "\xc2\xa0"

// With LF line ends and no byte order mark. It is taken for UTF-8 unless it has UTF-16's mark, and
// bytes that are not valid stay, as names from the kernel can have those. NULL if it is not text.
// Caller frees.
char *text_decode(const char *bytes, size_t length);
// The same as valid UTF-8, for a small file of settings.
char *text_read_file(const char *path, size_t max_bytes, GError **err);
