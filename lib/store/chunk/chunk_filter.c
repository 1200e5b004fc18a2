#include "store/chunk/chunk_filter.h"

#include "model/job.h"
#include "model/wait.h"

#define MAX_GENERATIONS 4096
#define MAX_DESCRIPTOR (1 << 20)
#define MAX_OTHERS 500000

struct ProcessTree {
	GHashTable *parents; // ID(thread) to ID(the thread that made it)
	GHashTable *roots;   // the threads of the process itself
};

ProcessTree *process_tree_new(void)
{
	return g_memdup2(&(ProcessTree){ idmap_new(NULL), idmap_new(NULL) }, sizeof(ProcessTree));
}

void process_tree_free(ProcessTree *processes)
{
	g_hash_table_unref(processes->parents);
	g_hash_table_unref(processes->roots);
	g_free(processes);
}

void process_tree_learn(ProcessTree *processes, const Dict *dict, uint32_t root_pid)
{
	for (uint32_t i = 1; i < dict->threads.count; i++) {
		const Thread *thread = dict_thread(dict, i);
		g_hash_table_insert(processes->parents, ID(thread->id), ID(thread->parent_id));
		if (thread->pid == root_pid)
			g_hash_table_add(processes->roots, ID(thread->id));
	}
}

static bool process_tree_has(const ProcessTree *processes, uint64_t id)
{
	void *at = ID(id);

	for (int i = 0; at && i < MAX_GENERATIONS; i++) {
		if (g_hash_table_contains(processes->roots, at))
			return true;
		at = g_hash_table_lookup(processes->parents, at);
	}
	return false;
}

typedef enum { HIDDEN, VISIBLE, SELECTED } Standing;

struct ChunkFilter {
	Profile *answer;
	const Dict *shared;
	DictMap *map;
	int64_t clock_ns;
	Span asked, window; // in chunk time; the second may start later
	int64_t start_ns;
	uint8_t *standing;
	guint *last_others; // for each thread, 1 plus the index of its latest wait among the others
	const char *waiting_on;
	bool is_partition, wants_others;
};

static Standing judge(const Dict *dict, uint32_t index, const Query *query,
		      const ProcessTree *processes, GError **err)
{
	const Thread *thread = dict_thread(dict, index);

	if (query->viewer != EVERYONE && thread->owner != query->viewer)
		return HIDDEN;
	if (query->pid && thread->pid != query->pid &&
	    !(query->children && process_tree_has(processes, thread->id)))
		return VISIBLE;
	return selector_matches(query->selector, dict, index, err) ? SELECTED : VISIBLE;
}

ChunkFilter *chunk_filter_new(const Dict *shared, int64_t clock_ns, const Query *query,
			      ProcessTree *processes, Profile *answer, GError **err)
{
	g_autoptr(ChunkFilter) filter = g_new0(ChunkFilter, 1);

	filter->answer = answer;
	filter->shared = shared;
	filter->waiting_on = query->waiting_on;
	filter->wants_others = query->command & FOR_CHAINS;
	filter->map = dictmap_new(shared, answer->dict, clock_ns);
	filter->clock_ns = clock_ns;
	filter->asked = span_shift(answer->window, -clock_ns);
	chunk_filter_start_at(filter, INT64_MIN);
	job_see_threads(answer->job, shared, filter->asked);
	filter->standing = g_malloc0(shared->threads.count);
	filter->last_others = g_new0(guint, shared->threads.count);
	for (uint32_t i = 1; i < shared->threads.count; i++) {
		GError *cause = NULL;
		filter->standing[i] = judge(shared, i, query, processes, &cause);
		if (cause)
			return g_propagate_error(err, cause), NULL;
	}
	return g_steal_pointer(&filter);
}

void chunk_filter_partition(ChunkFilter *filter)
{
	filter->is_partition = true;
}

void chunk_filter_start_at(ChunkFilter *filter, int64_t start_ns)
{
	filter->start_ns = start_ns;
	filter->window = span_clip(filter->asked, (Span){ start_ns, INT64_MAX });
}

void chunk_filter_free(ChunkFilter *filter)
{
	dictmap_free(filter->map);
	g_free(filter->standing);
	g_free(filter->last_others);
	g_free(filter);
}

static Span to_unix(const ChunkFilter *filter, Span span)
{
	return span_shift(span, filter->clock_ns);
}

static bool is_selected(const ChunkFilter *filter, const Sample *sample)
{
	return filter->standing[sample->thread] == SELECTED &&
	       (!filter->waiting_on ||
		(sample->waiting_on &&
		 g_pattern_match_simple(filter->waiting_on,
					dict_string(filter->shared, sample->waiting_on))));
}

static bool may_be_in_chain(const ChunkFilter *filter, const Sample *sample)
{
	if (!filter->wants_others || sample_state(sample) == STATE_COUNT ||
	    (sample->kind == SAMPLE_TASK && reason_is_idle(sample->reason)) ||
	    dict_thread(filter->shared, sample->thread)->flags & THREAD_KERNEL)
		return false;
	if (filter->answer->others->len == MAX_OTHERS - 1)
		profile_note(
			filter->answer,
			"Chains leave the selection only in the first part of this window; shorten it to follow the later ones.");
	return filter->answer->others->len < MAX_OTHERS;
}

// A sleeper has a part in each chunk, and those would soon use up the room for the others.
static bool extend_wait(Sample *wait, const Sample *part)
{
	const uint32_t middle = SAMPLE_SPAN | SAMPLE_CONTINUES | SAMPLE_OPEN;

	if ((part->flags & middle) != middle || !(wait->flags & SAMPLE_OPEN) ||
	    sample_end(wait) != part->time_ns || wait->stack != part->stack ||
	    wait->reason != part->reason || wait->peer.pid != part->peer.pid ||
	    wait->peer.tid != part->peer.tid)
		return false;
	wait->weight += part->weight;
	return true;
}

static void add_other(ChunkFilter *filter, const Sample *sample, guint *last)
{
	GArray *others = filter->answer->others;

	if (*last && extend_wait(&g_array_index(others, Sample, *last - 1), sample))
		return;
	g_array_append_vals(others, sample, 1);
	if (sample->kind == SAMPLE_BLOCKED && sample->flags & SAMPLE_SPAN)
		*last = others->len;
}

static void take_sample(ChunkFilter *filter, Sample sample)
{
	Standing standing = filter->standing[sample.thread];
	guint *last_other = &filter->last_others[sample.thread];

	if (standing == HIDDEN || sample.kind >= SAMPLE_KINDS ||
	    !sample_clip(&sample, filter->window))
		return;
	// A selected thread shows the stack that made it, even if its parent is not selected.
	if (sample.kind == SAMPLE_SPAWN && !(sample.flags & SAMPLE_STACKLESS))
		g_hash_table_insert(filter->answer->spawn_stacks, ID(sample.peer.id),
				    ID(dictmap_stack(filter->map, sample.stack)));
	bool selected = is_selected(filter, &sample);
	if (!selected && !may_be_in_chain(filter, &sample))
		return;
	sample.time_ns += filter->clock_ns;
	sample.thread = dictmap_thread(filter->map, sample.thread);
	if (filter->answer->own_only && sample.kind != SAMPLE_SPAWN &&
	    !(sample.flags & SAMPLE_OWN_PEER))
		sample.peer = (SamplePeer){};
	// A setgid program has its user's uid, and its addresses would help to attack it.
	if (filter->answer->own_only && sample.object > MAX_DESCRIPTOR)
		sample.object = 0;
	sample_map(&sample, filter->map);
	sample.flags &= ~SAMPLE_MARKS;
	if (selected)
		g_array_append_val(filter->answer->samples, sample);
	else
		add_other(filter, &sample, last_other);
}

static void take_account(ChunkFilter *filter, Account account)
{
	if (filter->standing[account.thread] != SELECTED || !account_clip(&account, filter->window))
		return;
	account.span = to_unix(filter, account.span);
	account.thread = dictmap_thread(filter->map, account.thread);
	g_array_append_val(filter->answer->accounts, account);
}

static void take_exit(ChunkFilter *filter, Exit exit)
{
	if (filter->standing[exit.thread] != SELECTED || !span_holds(filter->window, exit.time_ns))
		return;
	exit.time_ns += filter->clock_ns;
	exit.thread = dictmap_thread(filter->map, exit.thread);
	g_array_append_val(filter->answer->exits, exit);
}

static void take_run(ChunkFilter *filter, Run run, Span chunk)
{
	StoredRun stored = { run, chunk };

	if (filter->standing[run.thread] != SELECTED || !run_clip(&stored, filter->window))
		return;
	stored.span = to_unix(filter, span_clip(chunk, filter->window));
	stored.run.start_ns += filter->clock_ns;
	stored.run.thread = dictmap_thread(filter->map, run.thread);
	stored.run.stack = dictmap_stack(filter->map, run.stack);
	g_array_append_val(filter->answer->runs, stored);
}

static int64_t middle_of(Span span)
{
	return span.start_ns + span_length(span) / 2;
}

// Counts cannot be split, so they go whole to the window that holds their middle.
static bool holds_middle(const ChunkFilter *filter, Span span)
{
	return span_holds(filter->window, middle_of(span));
}

static void take_calls(ChunkFilter *filter, Calls calls)
{
	if (filter->standing[calls.thread] != SELECTED || !holds_middle(filter, calls.span))
		return;
	calls.span = to_unix(filter, calls.span);
	calls.thread = dictmap_thread(filter->map, calls.thread);
	calls.name = dictmap_string(filter->map, calls.name);
	g_array_append_val(filter->answer->calls, calls);
}

void chunk_filter_add(ChunkFilter *filter, const Profile *chunk)
{
	Profile *answer = filter->answer;

	profile_inherit(answer, chunk);
	job_see_exits(answer->job, filter->shared, chunk->exits, filter->window);
	array_each(const Sample, sample, chunk->samples)
		take_sample(filter, *sample);
	array_each(const Account, account, chunk->accounts)
		take_account(filter, *account);
	array_each(const Exit, exit, chunk->exits)
		take_exit(filter, *exit);
	array_each(const Calls, calls, chunk->calls)
		take_calls(filter, *calls);
	array_each(const StoredRun, stored, chunk->runs)
		take_run(filter, stored->run, stored->span.end_ns ? stored->span : chunk->window);
	array_each(const Span, span, chunk->counted)
		if (holds_middle(filter, *span))
			spans_add(answer->counted, to_unix(filter, *span));

	if (!span_length(span_clip(chunk->window, filter->window)))
		return;
	bool has_losses = filter->is_partition ? holds_middle(filter, chunk->window) :
						 middle_of(chunk->window) >= filter->start_ns;
	answer->period_ns = MAX(answer->period_ns, chunk->period_ns);
	for (int cause = 0; has_losses && cause < LOSS_COUNT; cause++)
		answer->lost[cause] += chunk->lost[cause];
	for (guint i = 0; i < chunk->notes->len; i++)
		profile_note(answer, "%s", (char *)chunk->notes->pdata[i]);
}
