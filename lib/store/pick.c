#include "store/pick.h"

#include "model/job.h"

#define MAX_GENERATIONS 4096
#define MAX_DESCRIPTOR (1 << 20)

struct Family {
	GHashTable *parents; // ID(thread) to ID(the thread that made it)
	GHashTable *roots;   // the threads of the process itself
};

Family *family_new(void)
{
	return g_memdup2(&(Family){ idmap_new(NULL), idmap_new(NULL) }, sizeof(Family));
}

void family_free(Family *family)
{
	g_hash_table_unref(family->parents);
	g_hash_table_unref(family->roots);
	g_free(family);
}

void family_learn(Family *family, const Dict *dict, uint32_t root_pid)
{
	for (uint32_t i = 1; i < dict->threads.count; i++) {
		const Thread *thread = dict_thread(dict, i);
		g_hash_table_insert(family->parents, ID(thread->id), ID(thread->parent_id));
		if (thread->pid == root_pid)
			g_hash_table_add(family->roots, ID(thread->id));
	}
}

static bool family_has(const Family *family, uint64_t id)
{
	void *at = ID(id);

	for (int i = 0; at && i < MAX_GENERATIONS; i++) {
		if (g_hash_table_contains(family->roots, at))
			return true;
		at = g_hash_table_lookup(family->parents, at);
	}
	return false;
}

typedef enum { HIDDEN, VISIBLE, SELECTED } Standing;

struct Picker {
	Profile *answer;
	const Dict *shared;
	DictMap *map;
	int64_t clock_ns;
	Span asked, window; // in chunk time; the second may start later
	int64_t start_ns;
	uint8_t *standing;
	bool is_partition;
};

static Standing judge(const Dict *dict, uint32_t index, const Query *query, const Family *family,
		      GError **err)
{
	const Thread *thread = dict_thread(dict, index);

	if (query->viewer != EVERYONE && thread->owner != query->viewer)
		return HIDDEN;
	if (query->pid && thread->pid != query->pid &&
	    !(query->children && family_has(family, thread->id)))
		return VISIBLE;
	return selector_matches(query->selector, dict, index, err) ? SELECTED : VISIBLE;
}

Picker *picker_new(const Dict *shared, int64_t clock_ns, const Query *query, Family *family,
		   Profile *answer, GError **err)
{
	g_autoptr(Picker) picker = g_new0(Picker, 1);

	picker->answer = answer;
	picker->shared = shared;
	picker->map = dictmap_new(shared, answer->dict, clock_ns);
	picker->clock_ns = clock_ns;
	picker->asked = span_shift(answer->window, -clock_ns);
	picker_start_at(picker, INT64_MIN);
	job_see_threads(answer->job, shared, picker->asked);
	picker->standing = g_malloc0(shared->threads.count);
	for (uint32_t i = 1; i < shared->threads.count; i++) {
		GError *cause = NULL;
		picker->standing[i] = judge(shared, i, query, family, &cause);
		if (cause)
			return g_propagate_error(err, cause), NULL;
	}
	return g_steal_pointer(&picker);
}

void picker_partition(Picker *picker)
{
	picker->is_partition = true;
}

void picker_start_at(Picker *picker, int64_t start_ns)
{
	picker->start_ns = start_ns;
	picker->window = span_clip(picker->asked, (Span){ start_ns, INT64_MAX });
}

void picker_free(Picker *picker)
{
	dictmap_free(picker->map);
	g_free(picker->standing);
	g_free(picker);
}

static Span to_unix(const Picker *picker, Span span)
{
	return span_shift(span, picker->clock_ns);
}

static void pick_sample(Picker *picker, Sample sample)
{
	Standing standing = picker->standing[sample.thread];

	if (standing == HIDDEN || sample.kind >= SAMPLE_KINDS ||
	    !sample_clip(&sample, picker->window))
		return;
	// A selected thread shows the stack that made it, even if its parent is not selected.
	if (sample.kind == SAMPLE_SPAWN && !(sample.flags & SAMPLE_STACKLESS))
		g_hash_table_insert(picker->answer->spawn_stacks, ID(sample.peer.id),
				    ID(dictmap_stack(picker->map, sample.stack)));
	if (standing != SELECTED)
		return;
	sample.time_ns += picker->clock_ns;
	sample.thread = dictmap_thread(picker->map, sample.thread);
	if (picker->answer->own_only && sample.kind != SAMPLE_SPAWN &&
	    !(sample.flags & SAMPLE_OWN_PEER))
		sample.peer = (SamplePeer){};
	// A setgid program has its user's uid, and its addresses would help to attack it.
	if (picker->answer->own_only && sample.object > MAX_DESCRIPTOR)
		sample.object = 0;
	sample_map(&sample, picker->map);
	sample.flags &= ~SAMPLE_IDLE;
	g_array_append_val(picker->answer->samples, sample);
}

static void pick_account(Picker *picker, Account account)
{
	if (picker->standing[account.thread] != SELECTED || !account_clip(&account, picker->window))
		return;
	account.span = to_unix(picker, account.span);
	account.thread = dictmap_thread(picker->map, account.thread);
	g_array_append_val(picker->answer->accounts, account);
}

static void pick_exit(Picker *picker, Exit exit)
{
	if (picker->standing[exit.thread] != SELECTED || !span_holds(picker->window, exit.time_ns))
		return;
	exit.time_ns += picker->clock_ns;
	exit.thread = dictmap_thread(picker->map, exit.thread);
	g_array_append_val(picker->answer->exits, exit);
}

static void pick_run(Picker *picker, Run run, Span chunk)
{
	StoredRun stored = { run, chunk };

	if (picker->standing[run.thread] != SELECTED || !run_clip(&stored, picker->window))
		return;
	stored.span = to_unix(picker, span_clip(chunk, picker->window));
	stored.run.start_ns += picker->clock_ns;
	stored.run.thread = dictmap_thread(picker->map, run.thread);
	stored.run.stack = dictmap_stack(picker->map, run.stack);
	g_array_append_val(picker->answer->runs, stored);
}

static int64_t middle_of(Span span)
{
	return span.start_ns + span_length(span) / 2;
}

// Counts cannot be split, so they go whole to the window that holds their middle.
static bool holds_middle(const Picker *picker, Span span)
{
	return span_holds(picker->window, middle_of(span));
}

static void pick_calls(Picker *picker, Calls calls)
{
	if (picker->standing[calls.thread] != SELECTED || !holds_middle(picker, calls.span))
		return;
	calls.span = to_unix(picker, calls.span);
	calls.thread = dictmap_thread(picker->map, calls.thread);
	calls.name = dictmap_string(picker->map, calls.name);
	g_array_append_val(picker->answer->calls, calls);
}

void picker_add(Picker *picker, const Profile *chunk)
{
	Profile *answer = picker->answer;

	profile_inherit(answer, chunk);
	job_see_exits(answer->job, picker->shared, chunk->exits, picker->window);
	array_each(const Sample, sample, chunk->samples)
		pick_sample(picker, *sample);
	array_each(const Account, account, chunk->accounts)
		pick_account(picker, *account);
	array_each(const Exit, exit, chunk->exits)
		pick_exit(picker, *exit);
	array_each(const Calls, calls, chunk->calls)
		pick_calls(picker, *calls);
	array_each(const StoredRun, stored, chunk->runs)
		pick_run(picker, stored->run, stored->span.end_ns ? stored->span : chunk->window);
	array_each(const Span, span, chunk->counted)
		if (holds_middle(picker, *span))
			spans_add(answer->counted, to_unix(picker, *span));

	if (!span_length(span_clip(chunk->window, picker->window)))
		return;
	bool has_losses = picker->is_partition ? holds_middle(picker, chunk->window) :
						 middle_of(chunk->window) >= picker->start_ns;
	answer->period_ns = MAX(answer->period_ns, chunk->period_ns);
	for (int cause = 0; has_losses && cause < LOSS_COUNT; cause++)
		answer->lost[cause] += chunk->lost[cause];
	for (guint i = 0; i < chunk->notes->len; i++)
		profile_note(answer, "%s", (char *)chunk->notes->pdata[i]);
}
