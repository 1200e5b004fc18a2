// Pieces that the reports share.
#pragma once
#include "analysis/tree.h"
#include "base/text.h"
#include "report/report.h"

// Building. Each returns a new reference.

json_t *json_count(uint64_t number);
// null for 0.
json_t *json_id(uint64_t id);
json_t *json_instant(int64_t unix_ns);
// null for the empty string.
json_t *json_text(const Dict *dict, uint32_t string);
json_t *json_span(Span span);
json_t *json_losses(const uint64_t lost[LOSS_COUNT]);
json_t *json_frame(const Dict *dict, uint32_t frame);
json_t *json_stack(const Dict *dict, uint32_t stack);
// Adds cpu_ns, runnable_ns and blocked_ns.
void json_set_states(json_t *object, const uint64_t ns[STATE_COUNT]);
json_t *json_estimates(const uint64_t ns[ESTIMATES]);
// Adds a node's states, runs and latencies.
void json_set_node(json_t *object, const Tree *tree, const Node *node);

// Reading, with 0 or "" for what is missing.

int64_t field_number(const json_t *object, const char *key);
double field_real(const json_t *object, const char *key);
const char *field_text(const json_t *object, const char *key);
bool field_is_set(const json_t *object, const char *key);

#define json_each(item, array)                                                                \
	for (size_t item##_index = 0, item##_once = 1; item##_index < json_array_size(array); \
	     item##_index++, item##_once = 1)                                                 \
		for (const json_t *item = json_array_get(array, item##_index); item##_once;   \
		     item##_once = 0)

// Printing.

typedef enum { INK_PLAIN, INK_BOLD, INK_DIM, INK_WARNING } Ink;

// For text of our own, or text that has been made safe.
void page_printf(Page *page, Ink ink, const char *format, ...) G_GNUC_PRINTF(3, 4);
// For text from anywhere; shortened to width characters if width > 0.
void page_text(Page *page, Ink ink, const char *text, int width);
// Pads the line with spaces up to that column.
void page_pad(Page *page, int column);
// A paragraph, wrapped to the page, with each line after the first indented.
void page_wrap(Page *page, Ink ink, const char *text, int indent);
// What is left of the current line.
int page_room(const Page *page);
// "function (file:line)", or with the module if there is no line, within width characters.
void page_frame(Page *page, Ink ink, const json_t *frame, int width);
// A line for the rows that the limit left out.
// what begins with a plural in s.
void page_omitted(Page *page, const json_t *report, const char *what);

// A cost in the report's unit, and as a share of its total.
Short cost_text(const json_t *report, int64_t cost);
Short share_text(const json_t *report, int64_t cost);
// "62% running, 38% blocked", from an object with the three states.
char *states_text(const json_t *object);
// The three states' shares as columns under STATE_HEADINGS.
void page_state_columns(Page *page, const json_t *object);
#define STATE_HEADINGS " RUN QUEUE BLOCK"
// "4.20 ms", or a range if the two estimates differ; of the key's value divided by divisor.
Short latency_text(const json_t *object, const char *key, int64_t divisor);
// "03:10:05.123" in local time, from an RFC 3339 instant.
Short clock_text(const char *instant);

json_t *window_json(const Profile *profile);
// Those that it offers.
json_t *metrics_json(const Profile *profile);
// "FROM to TO (LENGTH)".
void append_window(GString *line, const json_t *window);
