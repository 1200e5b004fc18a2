// Shared by the files that make up Ingest.
#pragma once
#include "ingest/ingest.h"
#include "ingest/stack_history.h"
#include "ingest/thread_labels.h"
#include "ingest/walk.h"

typedef struct {
	uint64_t id; // 0 until an event has told us
	AddressSpace *space;
	bool is_fresh; // its mappings have been listed anew since its fork or its last exec
	Program program;
	CodeMap *code_map; // NULL until it has named code of its own making
	uint64_t seen_sweep;
} Process;

// A wait whose stack or start we know before it has ended.
typedef struct {
	struct event event;    // as last seen
	UnwoundStack *unwound; // NULL if there is no such wait
	int64_t seen_ns;       // it was still going on then; 0 if no sweep has said so
} OpenWait;

typedef struct {
	GPtrArray *labelled; // the last is current; earlier ones serve late syscall counts
	int64_t start_ns;    // of its life, or of its program after an exec
	uint64_t seen_cut;

	struct totals totals; // as last reported
	int64_t totals_ns;
	uint64_t stolen_ns;	// of its running time, and not yet in an account
	uint64_t account_batch; // where its last account is
	guint account_index;

	StackHistory history;
	struct {
		uint64_t batch;
		guint index;
	} news; // its last sample that is no wait and showed new calls
	OpenWait open;
	int64_t covered_ns; // its waits up to here have been emitted
} TrackedThread;

struct Ingest {
	int64_t grain_ns;
	RuleCache *rules;
	Labeller *labeller;
	CodeObjects *codes;
	StackBuilder builder;
	UnwindCache *cache;
	GHashTable *processes;	// ID(pid)
	GHashTable *threads;	// ID(id) to TrackedThread
	GHashTable *wakings;	// ID(time and thread) to the stack of a recent wake-up
	GHashTable *parked;	// ID(process id) to what the last look at its tasks found
	uint64_t sweeps, cuts;	// that did not fail
	int64_t swept_ns;	// when the last such sweep began
	const Process *process; // of the event at hand

	Batch *batch;
	int64_t first_ns; // where the first real chunk starts; 0 before that
	int64_t cut_ns;	  // where the current one does
};

static inline int64_t round_down(uint64_t ns, int64_t unit_ns)
{
	return (int64_t)(ns - ns % (uint64_t)unit_ns);
}

static inline int64_t coarse_ns(const Ingest *ingest, uint64_t ns)
{
	return round_down(ns, ingest->grain_ns);
}

// For an amount that may be less than a grain each time. The last digits of some unrelated time
// decide which way it goes, so that sums have no bias.
static inline int64_t coarse_amount_ns(const Ingest *ingest, uint64_t ns, uint64_t time_ns)
{
	return coarse_ns(ingest, ns + time_ns % (uint64_t)ingest->grain_ns);
}

// ingest.c
LabelledThread *tracked_labels(const TrackedThread *tracked);
uint32_t tracked_index(Ingest *ingest, TrackedThread *tracked);
WalkInputs ingest_walk_inputs(Ingest *ingest, const Process *process);
// Of the event at hand.
UnwoundStack *ingest_unwind(Ingest *ingest, const struct event *event);
// A sample with everything that does not depend on its kind.
Sample ingest_sample(Ingest *ingest, TrackedThread *tracked, const struct event *event,
		     const UnwoundStack *unwound);

// waits.c
void wait_ended(Ingest *ingest, TrackedThread *tracked, const struct event *event);
void wait_began(Ingest *ingest, TrackedThread *tracked, const struct event *event);
void wait_swept(Ingest *ingest, TrackedThread *tracked, const struct event *event);
// Emits the part of an open wait that sweeps have confirmed.
void wait_flush(Ingest *ingest, TrackedThread *tracked);

// peers.c
GHashTable *wakings_new(void);
// Takes unwound.
void wakings_add(Ingest *ingest, const struct event *event, UnwoundStack *unwound);
void wakings_tidy(Ingest *ingest);
// Sets the peer of a wait's blocked or runnable part, and the flags that go with it.
void peer_describe(Ingest *ingest, const struct event *event, Sample *sample);

// parked.c
GHashTable *parked_new(void);
void parked_replace(Ingest *ingest, const struct tasks_record *record);
// Both emit what is known up to that time: the first for all processes, the second for one whose
// tasks are gone.
void parked_flush(Ingest *ingest, int64_t until_ns);
void parked_end(Ingest *ingest, uint64_t process_id, int64_t time_ns);

// accounts.c
void account_update(Ingest *ingest, TrackedThread *tracked, uint32_t thread,
		    const struct event *event);
