// Text for a terminal: a page that knows its width, and the pieces that reports print on it.
#pragma once
#include "report/json/values.h"
#include "report/text/short_names.h"

typedef struct {
	GString *text;
	bool colour;
	int width;
	ShortNames *names; // or NULL
} Page;

typedef enum { STYLE_PLAIN, STYLE_BOLD, STYLE_DIM, STYLE_WARNING } TextStyle;

// For text of our own, or text that has been made safe.
void page_printf(Page *page, TextStyle style, const char *format, ...) G_GNUC_PRINTF(3, 4);
// For text from anywhere; shortened to width characters if width > 0.
void page_text(Page *page, TextStyle style, const char *text, int width);
// Pads the line with spaces up to that column.
void page_pad(Page *page, int column);
// A paragraph, wrapped to the page, with each line after the first indented.
void page_wrap(Page *page, TextStyle style, const char *text, int indent);
// The same, and then a mark that is never broken.
void page_wrap_marked(Page *page, TextStyle style, const char *text, const char *mark, int indent);
// What is left of the current line.
int page_room(const Page *page);
// "function (file:line)", or with the module if there is no line, within width characters.
void page_frame(Page *page, TextStyle style, const json_t *frame, int width);
// A line for the rows that the limit left out. what begins with a plural in s.
void page_omitted(Page *page, const json_t *report, const char *what);
// The three states' shares as columns under STATE_HEADINGS.
void page_state_columns(Page *page, const json_t *object);
#define STATE_HEADINGS " RUN QUEUE BLOCK"

// "62% running, 38% blocked". Caller frees.
char *state_shares_text(const uint64_t ns[STATE_COUNT]);
// The same from an object with the three states.
char *states_text(const json_t *object);
// Of each estimate divided by divisor: "4.20 ms", or a range if the two differ.
Short estimates_text(const uint64_t ns[ESTIMATES], uint64_t divisor);
// The same from the key's value.
Short latency_text(const json_t *object, const char *key, int64_t divisor);
// "03:10:05.123" in local time, from an RFC 3339 instant.
Short clock_text(const char *instant);
// The key's value, or "-" if it is not set.
Short count_or_dash(const json_t *object, const char *key);
Short duration_or_dash(const json_t *object, const char *key);
