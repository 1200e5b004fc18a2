// The model's values as JSON, and reading JSON that may come from anywhere.
#pragma once
#include "base/text.h"
#include "model/profile.h"

#include <jansson.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(json_t, json_decref)

// Building. Each returns a new reference.

json_t *json_count(uint64_t number);
// null for 0.
json_t *json_id(uint64_t id);
// null unless it is known.
json_t *json_count_if(bool is_known, uint64_t number);
json_t *json_instant(int64_t unix_ns);
// null for the empty string.
json_t *json_text(const Dict *dict, uint32_t string);
json_t *json_span(Span span);
json_t *json_losses(const uint64_t lost[LOSS_COUNT]);
json_t *json_frame(const Dict *dict, uint32_t frame);
json_t *json_stack(const Dict *dict, uint32_t stack);
// The index of the stack's leaf in what json_stack() gives for it, or for a stack that goes on from
// it.
json_t *json_last_index(const Dict *dict, uint32_t stack);
// Adds cpu_ns, runnable_ns and blocked_ns.
void json_set_states(json_t *object, const uint64_t ns[STATE_COUNT]);
json_t *json_estimates(const uint64_t ns[ESTIMATES]);
// Adds the list, and as `omitted` how many of count it lacks. Takes the list.
void json_set_rows(json_t *report, const char *key, json_t *list, size_t count);

json_t *window_json(const Profile *profile);
// Those that it offers.
json_t *metrics_json(const Profile *profile);

// Reading, with 0 or "" for what is missing.

int64_t field_number(const json_t *object, const char *key);
double field_real(const json_t *object, const char *key);
const char *field_text(const json_t *object, const char *key);
bool field_is_set(const json_t *object, const char *key);
// What json_set_states() adds.
void field_states(const json_t *object, uint64_t ns[STATE_COUNT]);

#define json_each(item, array)                                                                \
	for (size_t item##_index = 0, item##_once = 1; item##_index < json_array_size(array); \
	     item##_index++, item##_once = 1)                                                 \
		for (const json_t *item = json_array_get(array, item##_index); item##_once;   \
		     item##_once = 0)

// A cost in the report's unit, and as a share of its total.
Short cost_text(const json_t *report, int64_t cost);
Short share_text(const json_t *report, int64_t cost);
