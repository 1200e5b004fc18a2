// The other party to a wait: its waker, its rival for the CPU, or the owner of its mutex.
#include "ingest/private.h"

#include <string.h>

// The sleeper reports when it has a CPU again, which is seldom this much later.
#define KEPT_SWEEPS 3

typedef struct {
	UnwoundStack *unwound;
	uint64_t sweep;
} Waking;

static void waking_free(void *waking)
{
	unwound_free(((Waking *)waking)->unwound);
	g_free(waking);
}

GHashTable *wakings_new(void)
{
	return idmap_new(waking_free);
}

void wakings_add(Ingest *ingest, const struct event *event, UnwoundStack *unwound)
{
	g_hash_table_insert(ingest->wakings, ID(event->head.time_ns ^ event->who.id),
			    g_memdup2(&(Waking){ unwound, ingest->sweeps }, sizeof(Waking)));
}

static gboolean is_old(void *key, void *waking, void *ingest)
{
	return ((Ingest *)ingest)->sweeps - ((Waking *)waking)->sweep >= KEPT_SWEEPS;
}

void wakings_tidy(Ingest *ingest)
{
	g_hash_table_foreach_remove(ingest->wakings, is_old, ingest);
}

static uint32_t add_name(Ingest *ingest, const char *name)
{
	char ended[NAME_BYTES + 1] = "";

	return dict_add_string(ingest->batch->profile->dict, strncpy(ended, name, NAME_BYTES));
}

static void describe_waker(Ingest *ingest, const struct event *event, Sample *sample)
{
	const TrackedThread *tracked = g_hash_table_lookup(ingest->threads, ID(event->peer_id));
	const Waking *waking = g_hash_table_lookup(ingest->wakings,
						   ID(event->waking_ns ^ event->peer_id));

	sample->flags |= event->flags & EVENT_BY_INTERRUPT ? SAMPLE_BY_INTERRUPT : 0;
	if (event->flags & EVENT_BY_STRANGER)
		sample->peer.name = add_name(ingest, PEER_STRANGER);
	if (!event->peer_id || !tracked)
		return;
	const struct identity *who = &tracked_labels(tracked)->who;
	sample->peer = (SamplePeer){ who->id, who->pid, who->tid, add_name(ingest, who->comm),
				     waking ? batch_add_stack(ingest->batch, waking->unwound) : 0 };
	sample->flags |= who->owner == event->who.owner ? SAMPLE_OWN_PEER : 0;
}

// While a quota holds a thread back, whoever has the CPU is not to blame.
static void describe_rival(Ingest *ingest, const struct event *event, Sample *sample)
{
	bool is_idle = !strncmp(event->rival, "swapper/", strlen("swapper/"));

	if (event->flags & EVENT_THROTTLED)
		return;
	sample->peer.name = add_name(ingest, is_idle ? PEER_IDLE_CPU : event->rival);
	sample->flags |= is_idle || event->flags & EVENT_OWN_RIVAL ? SAMPLE_OWN_PEER : 0;
}

void peer_describe(Ingest *ingest, const struct event *event, Sample *sample)
{
	bool is_blocked = sample->kind == SAMPLE_BLOCKED;

	sample->flags |= !is_blocked && event->flags & EVENT_THROTTLED ? SAMPLE_THROTTLED : 0;
	if (event->head.type == RECORD_WAIT) {
		(is_blocked ? describe_waker : describe_rival)(ingest, event, sample);
	} else if (is_blocked && event->mutex_owner) {
		sample->peer.tid = event->mutex_owner;
		sample->flags |= SAMPLE_OWN_PEER;
	}
}
