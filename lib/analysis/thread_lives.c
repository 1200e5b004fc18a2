#include "analysis/thread_lives.h"

#include "model/origin.h"

static ThreadLife *life_of(GArray *lives, GHashTable *index, const Dict *dict, uint32_t entry,
			   int64_t time_ns)
{
	const Thread *thread = dict_thread(dict, entry);

	if (!idmap_get(index, thread->id))
		idmap_add(index, thread->id, lives->len + 1);
	ThreadLife *life = array_slot(lives, ThreadLife, idmap_get(index, thread->id) - 1);
	life->start_ns = life->latest ? MIN(life->start_ns, thread->start_ns) : thread->start_ns;
	life->id = thread->id;
	if (time_ns >= life->latest_ns) {
		life->latest = entry;
		life->latest_ns = time_ns;
	}
	return life;
}

static GArray *gather(const Profile *profile)
{
	g_autoptr(GHashTable) index = idmap_new(NULL);
	GArray *lives = array_new(ThreadLife);

	array_each(const Account, account, profile->accounts) {
		ThreadLife *life = life_of(lives, index, profile->dict, account->thread,
					   account->span.end_ns);
		bool is_merged = dict_thread(profile->dict, account->thread)->flags & THREAD_MERGED;
		life->observed_ns += is_merged ? 0 : span_length(account->span);
		for (int state = 0; state < STATE_COUNT; state++) {
			life->ns[state] += account->ns[state];
			life->observed_ns += is_merged ? account->ns[state] : 0;
		}
	}
	if (profile_is_imported(profile))
		array_each(const Sample, sample, profile->samples)
			if (sample->kind <= SAMPLE_BLOCKED &&
			    idmap_get(index, dict_thread(profile->dict, sample->thread)->id))
				life_of(lives, index, profile->dict, sample->thread, 0)
					->ns[sample->kind] += sample->weight;
	array_each(const Exit, exit, profile->exits)
		life_of(lives, index, profile->dict, exit->thread, exit->time_ns)->exit = exit;
	array_each(const Sample, sample, profile->samples)
		if (sample->flags & SAMPLE_OPEN && sample_end(sample) == profile->window.end_ns)
			life_of(lives, index, profile->dict, sample->thread, sample->time_ns)
				->wait = sample;
	return lives;
}

static int by_activity(const void *left, const void *right)
{
	const ThreadLife *a = left, *b = right;
	return COMPARE(b->critical_ns, a->critical_ns) ?:
		       COMPARE(b->ns[STATE_RUNNING] + b->ns[STATE_RUNNABLE],
			       a->ns[STATE_RUNNING] + a->ns[STATE_RUNNABLE]);
}

static int by_start(const void *left, const void *right)
{
	const ThreadLife *a = left, *b = right;
	return COMPARE(a->longest_part.start_ns, b->longest_part.start_ns) ?:
		       COMPARE(a->start_ns, b->start_ns)		   ?:
									     COMPARE(a->id, b->id);
}

static void keep_critical(GArray *lives, const GArray *parts)
{
	g_autoptr(GHashTable) by_id = idmap_new(NULL);

	array_each(ThreadLife, life, lives)
		g_hash_table_insert(by_id, ID(life->id), life);
	array_each(const CriticalPart, part, parts) {
		ThreadLife *life = g_hash_table_lookup(by_id, ID(part->thread_id));
		life->critical_ns += span_length(part->span);
		if (span_length(part->span) > span_length(life->longest_part))
			life->longest_part = part->span;
	}
	for (guint i = lives->len; i-- > 0;)
		if (!g_array_index(lives, ThreadLife, i).critical_ns)
			g_array_remove_index_fast(lives, i);
}

GArray *thread_lives(const Profile *profile, const GArray *parts, size_t limit, size_t *count)
{
	GArray *lives = gather(profile);

	if (parts)
		keep_critical(lives, parts);
	*count = lives->len;
	g_array_sort(lives, by_activity);
	g_array_set_size(lives, MIN(*count, limit));
	g_array_sort(lives, by_start);
	return lives;
}
