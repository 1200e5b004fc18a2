// Makes a stretch of saved records into a loop, in which the long-lived threads go on for good.
#pragma once
#include "records/stream.h"

typedef struct {
	GPtrArray *records;
	Span span; // from the first stored chunk on
	GHashTable *threads;
	int64_t swept_ns; // when the last sweep began
} Loop;

Loop *loop_new(void);
void loop_free(Loop *loop);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Loop, loop_free)

// Takes each record of the recording, in order.
void loop_add(Loop *loop, struct record *record);
void loop_close(Loop *loop);

bool loop_sleeps_through(const Loop *loop, const struct event *event);
// Moves a record on by one turn of the loop. Borrowed.
struct record *loop_next_turn(Loop *loop, guint index);
