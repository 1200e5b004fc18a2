// Walks back from the end. A thread could not have got there sooner than whoever last woke it, or
// failing that, than whoever made it.
#include "analysis/critical.h"

typedef struct {
	uint64_t time_ns, waker_id;
} Wake;

typedef struct {
	uint64_t id, parent_id;
	Span span;     // as far as it was seen
	GArray *wakes; // by time
} Strand;

static void strand_free(void *strand)
{
	g_array_unref(((Strand *)strand)->wakes);
	g_free(strand);
}

static int by_time(const void *a, const void *b)
{
	return COMPARE(((const Wake *)a)->time_ns, ((const Wake *)b)->time_ns);
}

static void sort_wakes(void *id, void *strand, void *unused)
{
	g_array_sort(((Strand *)strand)->wakes, by_time);
}

static GHashTable *find_strands(const Profile *profile)
{
	GHashTable *strands = idmap_new(strand_free);

	array_each(const Account, account, profile->accounts) {
		const Thread *thread = dict_thread(profile->dict, account->thread);
		Strand *strand = g_hash_table_lookup(strands, ID(thread->id));
		if (strand)
			strand->span = span_join(strand->span, account->span);
		else if (!(thread->flags & THREAD_MERGED))
			g_hash_table_insert(strands, ID(thread->id),
					    g_memdup2(&(Strand){ thread->id, thread->parent_id,
								 account->span, array_new(Wake) },
						      sizeof(Strand)));
	}
	array_each(const Sample, sample, profile->samples) {
		Strand *strand = g_hash_table_lookup(
			strands, ID(dict_thread(profile->dict, sample->thread)->id));
		if (strand && sample->kind == SAMPLE_BLOCKED &&
		    (sample->flags & (SAMPLE_SPAN | SAMPLE_OPEN)) == SAMPLE_SPAN &&
		    g_hash_table_contains(strands, ID(sample->peer.id)))
			g_array_append_vals(strand->wakes,
					    &(Wake){ sample_end(sample), sample->peer.id }, 1);
	}
	g_hash_table_foreach(strands, sort_wakes, NULL);
	return strands;
}

// Of the threads whose parents are not here, the one that ended last. Those that outlive the window
// count only if none ended.
static const Strand *find_last(const Profile *profile, GHashTable *strands)
{
	g_autoptr(GHashTable) ended = idmap_new(NULL);
	const Strand *last = NULL, *strand;
	GHashTableIter iter;

	array_each(const Exit, exit, profile->exits)
		idmap_add(ended, dict_thread(profile->dict, exit->thread)->id, 1);
	g_hash_table_iter_init(&iter, strands);
	while (g_hash_table_iter_next(&iter, NULL, (void **)&strand)) {
		if (strand->parent_id != strand->id &&
		    g_hash_table_contains(strands, ID(strand->parent_id)))
			continue;
		int order = !last							      ? 1 :
			    COMPARE(idmap_get(ended, strand->id), idmap_get(ended, last->id)) ?:
				    COMPARE(strand->span.end_ns, last->span.end_ns);
		last = order > 0 ? strand : last;
	}
	return last;
}

static int by_start(const void *a, const void *b)
{
	return COMPARE(((const Leg *)a)->span.start_ns, ((const Leg *)b)->span.start_ns);
}

// Time goes back at every step, so that bad data cannot make it go round.
GArray *critical_path(const Profile *profile)
{
	g_autoptr(GHashTable) strands = find_strands(profile);
	const Strand *at = find_last(profile, strands);
	GArray *legs = array_new(Leg);

	for (int64_t now_ns = at ? at->span.end_ns : 0; at && now_ns > at->span.start_ns;) {
		size_t earlier = count_up_to(at->wakes, offsetof(Wake, time_ns), now_ns - 1);
		const Wake *wake = earlier ? &g_array_index(at->wakes, Wake, earlier - 1) : NULL;
		Leg leg = { { wake ? (int64_t)wake->time_ns : at->span.start_ns, now_ns }, at->id };
		g_array_append_val(legs, leg);
		now_ns = leg.span.start_ns;
		at = g_hash_table_lookup(strands, ID(wake ? wake->waker_id : at->parent_id));
	}
	g_array_sort(legs, by_start);
	return legs;
}
