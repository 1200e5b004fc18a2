// Threads and their exact figures. Only the lightest of those that ended lose their identity.
#include "store/rollup/rollup_job.h"

#define ENDED_THREADS 200
#define ID_BITS 53

// A long-lived thread has samples in earlier rollups, and so stays itself to its end.
static GHashTable *find_brief_threads(const Profile *source)
{
	GHashTable *brief = idmap_new(NULL); // to the time that each took
	g_autoptr(GHashTable) older = idmap_new(NULL);

	for (uint32_t i = 1; i < source->dict->threads.count; i++)
		if (dict_thread(source->dict, i)->start_ns < source->window.start_ns)
			g_hash_table_add(older, ID(dict_thread(source->dict, i)->id));
	array_each(const Exit, exit, source->exits)
		if (!g_hash_table_contains(older, ID(dict_thread(source->dict, exit->thread)->id)))
			idmap_add(brief, dict_thread(source->dict, exit->thread)->id, 1);
	array_each(const Account, account, source->accounts) {
		uint64_t id = dict_thread(source->dict, account->thread)->id;
		if (idmap_get(brief, id))
			idmap_add(brief, id, span_length(account->span));
	}
	return brief;
}

// The id depends only on the labels, so that it is the same in every rollup.
static uint32_t merged_thread(RollupJob *job, const Thread *thread)
{
	Thread merged = { .owner = thread->owner,
			  .flags = THREAD_MERGED | (thread->flags & THREAD_KERNEL) };

	for (int label = 0; label < LABEL_STRINGS; label++) {
		// Thread names are often numbered.
		uint32_t value = thread->labels[label == LABEL_THREAD ? LABEL_COMM : label];
		merged.labels[label] = dictmap_string(job->map, value);
		merged.id = (merged.id + g_str_hash(dict_string(job->source->dict, value))) *
			    0x9e3779b97f4a7c15;
	}
	merged.id = merged.process_id = merged.id >> (64 - ID_BITS) | 1;
	return intern_add(&job->out->dict->threads, &merged);
}

static void choose_threads(RollupJob *job)
{
	const Dict *dict = job->source->dict;
	g_autoptr(GHashTable) brief = find_brief_threads(job->source);
	g_autoptr(GList) longest = idmap_by_value(brief);
	size_t room = ENDED_THREADS * job->scale;

	for (GList *at = longest; at && room; at = at->next, room--)
		g_hash_table_remove(brief, at->data);
	for (uint32_t i = 1; i < dict->threads.count; i++) {
		const Thread *thread = dict_thread(dict, i);
		bool is_kept = !idmap_get(brief, thread->id);
		job->threads[i] = is_kept ? dictmap_thread(job->map, i) :
					    merged_thread(job, thread);
		if (is_kept)
			g_hash_table_add(job->kept, ID(thread->id));
	}
}

static bool is_merged(const RollupJob *job, uint32_t thread)
{
	return dict_thread(job->out->dict, thread)->flags & THREAD_MERGED;
}

static void roll_accounts(RollupJob *job)
{
	g_autoptr(GHashTable) latest = idmap_new(NULL); // thread to its last row, from 1
	GArray *out = job->out->accounts;

	array_each(const Account, account, job->source->accounts) {
		uint32_t thread = job->threads[account->thread];
		size_t row = idmap_get(latest, thread);
		if (!row ||
		    (!is_merged(job, thread) &&
		     g_array_index(out, Account, row - 1).span.end_ns != account->span.start_ns)) {
			g_array_append_vals(out, &(Account){ account->span, .thread = thread }, 1);
			g_hash_table_insert(latest, ID(thread), ID(row = out->len));
		}
		Account *sum = &g_array_index(out, Account, row - 1);
		sum->span = span_join(sum->span, account->span);
		for (int state = 0; state < STATE_COUNT; state++)
			sum->ns[state] += account->ns[state];
	}
}

static void add_counts(CallCounts *to, const CallCounts *from)
{
	to->count += from->count;
	to->errors += from->errors;
	to->total_ns += from->total_ns;
	to->max_ns = MAX(to->max_ns, from->max_ns);
	for (int i = 0; i < LATENCY_BUCKETS; i++)
		to->buckets[i] += from->buckets[i];
}

// A row stays within one stretch of counting, since a window takes it whole or not at all.
static Span stretch_of(const RollupJob *job, Span span)
{
	array_each(const Span, stretch, job->out->counted)
		if (span_holds(*stretch, span.start_ns))
			return *stretch;
	return span;
}

static void roll_calls(RollupJob *job)
{
	g_autoptr(GHashTable) latest = idmap_new(NULL);
	GArray *out = job->out->calls;

	array_each(const Calls, calls, job->source->calls) {
		Calls empty = { stretch_of(job, calls->span), job->threads[calls->thread],
				dictmap_string(job->map, calls->name) };
		uint64_t key = (uint64_t)empty.thread << 32 | empty.name;
		size_t row = idmap_get(latest, key);
		const Calls *last = row ? &g_array_index(out, Calls, row - 1) : NULL;
		if (!last || last->span.start_ns != empty.span.start_ns ||
		    last->counts.count > UINT32_MAX - calls->counts.count) {
			g_array_append_val(out, empty);
			g_hash_table_insert(latest, ID(key), ID(row = out->len));
		}
		add_counts(&g_array_index(out, Calls, row - 1).counts, &calls->counts);
	}
}

void rollup_threads(RollupJob *job)
{
	choose_threads(job);
	roll_accounts(job);
	roll_calls(job);
	array_each(const Exit, exit, job->source->exits) {
		Exit copy = { exit->time_ns, job->threads[exit->thread], exit->status };
		if (!is_merged(job, copy.thread))
			g_array_append_val(job->out->exits, copy);
	}
}
