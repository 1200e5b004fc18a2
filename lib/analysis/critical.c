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
} ThreadWakes;

static void thread_wakes_free(void *seen)
{
	g_array_unref(((ThreadWakes *)seen)->wakes);
	g_free(seen);
}

static int by_time(const void *a, const void *b)
{
	return COMPARE(((const Wake *)a)->time_ns, ((const Wake *)b)->time_ns);
}

static void sort_wakes(void *id, void *seen, void *unused)
{
	g_array_sort(((ThreadWakes *)seen)->wakes, by_time);
}

static GHashTable *find_threads(const Profile *profile)
{
	GHashTable *threads = idmap_new(thread_wakes_free);

	array_each(const Account, account, profile->accounts) {
		const Thread *thread = dict_thread(profile->dict, account->thread);
		ThreadWakes *seen = g_hash_table_lookup(threads, ID(thread->id));
		if (seen)
			seen->span = span_join(seen->span, account->span);
		else if (!(thread->flags & THREAD_MERGED))
			g_hash_table_insert(threads, ID(thread->id),
					    g_memdup2(&(ThreadWakes){ thread->id, thread->parent_id,
								      account->span,
								      array_new(Wake) },
						      sizeof(ThreadWakes)));
	}
	array_each(const Sample, sample, profile->samples) {
		ThreadWakes *seen = g_hash_table_lookup(
			threads, ID(dict_thread(profile->dict, sample->thread)->id));
		if (seen && sample->kind == SAMPLE_BLOCKED &&
		    (sample->flags & (SAMPLE_SPAN | SAMPLE_OPEN)) == SAMPLE_SPAN &&
		    g_hash_table_contains(threads, ID(sample->peer.id)))
			g_array_append_vals(seen->wakes,
					    &(Wake){ sample_end(sample), sample->peer.id }, 1);
	}
	g_hash_table_foreach(threads, sort_wakes, NULL);
	return threads;
}

// Of the threads whose parents are not here, the one that ended last. Those that outlive the window
// count only if none ended.
static const ThreadWakes *find_last(const Profile *profile, GHashTable *threads)
{
	g_autoptr(GHashTable) ended = idmap_new(NULL);
	const ThreadWakes *last = NULL, *seen;
	GHashTableIter iter;

	array_each(const Exit, exit, profile->exits)
		idmap_add(ended, dict_thread(profile->dict, exit->thread)->id, 1);
	g_hash_table_iter_init(&iter, threads);
	while (g_hash_table_iter_next(&iter, NULL, (void **)&seen)) {
		if (seen->parent_id != seen->id &&
		    g_hash_table_contains(threads, ID(seen->parent_id)))
			continue;
		int order = !last							    ? 1 :
			    COMPARE(idmap_get(ended, seen->id), idmap_get(ended, last->id)) ?:
				    COMPARE(seen->span.end_ns, last->span.end_ns);
		last = order > 0 ? seen : last;
	}
	return last;
}

static int by_start(const void *a, const void *b)
{
	return COMPARE(((const CriticalPart *)a)->span.start_ns,
		       ((const CriticalPart *)b)->span.start_ns);
}

// Time goes back at every step, so that bad data cannot make it go round.
GArray *critical_path(const Profile *profile)
{
	g_autoptr(GHashTable) threads = find_threads(profile);
	const ThreadWakes *at = find_last(profile, threads);
	GArray *parts = array_new(CriticalPart);

	for (int64_t now_ns = at ? at->span.end_ns : 0; at && now_ns > at->span.start_ns;) {
		size_t earlier = count_up_to(at->wakes, offsetof(Wake, time_ns), now_ns - 1);
		const Wake *wake = earlier ? &g_array_index(at->wakes, Wake, earlier - 1) : NULL;
		CriticalPart part = { { wake ? (int64_t)wake->time_ns : at->span.start_ns, now_ns },
				      at->id };
		g_array_append_val(parts, part);
		now_ns = part.span.start_ns;
		at = g_hash_table_lookup(threads, ID(wake ? wake->waker_id : at->parent_id));
	}
	g_array_sort(parts, by_start);
	return parts;
}
