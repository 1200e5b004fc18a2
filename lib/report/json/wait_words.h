// Words for what a thread was doing, from the JSON of a finding, a hop or a stuck thread.
#pragma once
#include "report/json/values.h"

// "waits for postgres at 127.0.0.1:5432", "sleeps", or for null "runs".
void append_waiting(GString *line, const json_t *waiting_on);
// "call_tax_api (batch.py:4)". Code without a name is called after its process if it is that's own.
void append_place(GString *line, const json_t *frame, const char *process);
// The frame that `culprit` points at. Borrowed.
const json_t *culprit_frame(const json_t *object);
// Where a stopped or frozen thread stands says nothing, and nor does an offset at which one waits.
bool place_matters(const json_t *waiting_on, const json_t *frame);
bool chain_ends_in(const json_t *victim, const char *end);
bool frame_has_name(const json_t *frame);
// As that of a block or a closure does, since it has no other.
bool frame_name_has_file(const json_t *frame);
