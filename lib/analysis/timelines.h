// Each thread's samples in order, of those that were selected and of the others alike.
#pragma once
#include "model/profile.h"

typedef struct Timelines Timelines;

// Borrows profile. It costs nothing until it is asked.
Timelines *timelines_new(const Profile *profile);
void timelines_free(Timelines *timelines);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Timelines, timelines_free)

// A sample, and how much of it lies in a span.
typedef struct {
	const Sample *sample;
	int64_t ns;
} Overlap;

// Each appends to overlaps (Overlap) what lies in the span. The first takes the peer's thread, or
// all of its process if that is all that is known.
void timelines_of_peer(Timelines *timelines, SamplePeer peer, Span span, GArray *overlaps);
// What that process's parked tasks did.
void timelines_of_tasks(Timelines *timelines, uint32_t pid, Span span, GArray *overlaps);
// What the threads and processes did that this thread's process made.
void timelines_of_children(Timelines *timelines, const Thread *parent, Span span, GArray *overlaps);

// What all processes of its process's name did.
void timelines_of_namesakes(Timelines *timelines, const Thread *thread, Span span,
			    GArray *overlaps);

// Whether that thread made the one of that id.
bool timelines_has_made(Timelines *timelines, const Thread *parent, uint64_t id);

// The last part of that sample's wait, which knows how it ended; or its last open one.
const Sample *timelines_last_part(Timelines *timelines, const Sample *sample, bool is_open);
// The first part of the thread's next wait that blocked, if that began within that time; else NULL.
const Sample *timelines_next_wait(Timelines *timelines, const Sample *sample, int64_t within_ns);
