#include "analysis/critical.h"
#include "model/origin.h"
#include "report/threads_text.h"

#include <string.h>
#include <sys/wait.h>

// A thread over all its execs and renames.
typedef struct {
	uint64_t id;
	uint32_t latest; // its last entry in the dictionary
	int64_t latest_ns, start_ns;
	const Exit *exit;
	const Sample *wait; // the one that it is in at the window's end
	uint64_t ns[STATE_COUNT], observed_ns;
	uint64_t critical_ns;
	Span longest_leg;
} Life;

static Life *life_of(GArray *lives, GHashTable *index, const Dict *dict, uint32_t entry,
		     int64_t time_ns)
{
	const Thread *thread = dict_thread(dict, entry);

	if (!idmap_get(index, thread->id))
		idmap_add(index, thread->id, lives->len + 1);
	Life *life = array_slot(lives, Life, idmap_get(index, thread->id) - 1);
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
	GArray *lives = array_new(Life);

	array_each(const Account, account, profile->accounts) {
		Life *life = life_of(lives, index, profile->dict, account->thread,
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

static json_t *argv_json(const char *joined)
{
	g_auto(GStrv) arguments = g_strsplit(joined, ARGV_SEPARATOR, 0);
	json_t *argv = *joined ? json_array() : json_null();

	for (char **argument = arguments; *argument && (argument[1] || **argument); argument++)
		json_array_append_new(argv, json_string(*argument));
	return argv;
}

// As a shell reports it: 128 and the signal's number for a thread that was killed.
static void set_exit(json_t *json, const Exit *exit)
{
	int status = exit ? (int)exit->status : 0,
	    signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;

	json_object_set_new(json, "end", exit ? json_instant(exit->time_ns) : json_null());
	json_object_set_new(json, "exit_status",
			    exit ? json_integer(signal ? 128 + signal : WEXITSTATUS(status)) :
				   json_null());
	json_object_set_new(json, "signal", signal ? json_integer(signal) : json_null());
}

static json_t *life_json(const Profile *profile, const Life *life, GHashTable *listed)
{
	const Dict *dict = profile->dict;
	const Thread *thread = dict_thread(dict, life->latest);
	uint32_t stack = idmap_get(profile->spawn_stacks, life->id);
	bool has_parent = g_hash_table_contains(listed, ID(thread->parent_id));
	json_t *json = json_pack("{so so so so ss ss so so sb so}", "id", json_count(life->id),
				 "parent_id",
				 has_parent ? json_count(thread->parent_id) : json_null(), "pid",
				 json_count(thread->pid), "tid", json_count(thread->tid), "comm",
				 dict_label(dict, life->latest, LABEL_COMM), "thread",
				 dict_label(dict, life->latest, LABEL_THREAD), "user",
				 json_text(dict, thread->labels[LABEL_USER]), "argv",
				 argv_json(dict_string(dict, thread->argv)), "argv_truncated",
				 !!(thread->flags & THREAD_ARGV_CUT), "start",
				 json_instant(life->start_ns));

	set_exit(json, life->exit);
	if (thread->flags & THREAD_MERGED)
		json_object_update_new(json, json_pack("{sb sn sn sn}", "merged", true, "pid",
						       "tid", "start"));
	json_object_set_new(json, "observed_ns", json_count(life->observed_ns));
	json_set_states(json, life->ns);
	json_object_set_new(json, "waiting_ns",
			    life->wait ? json_count(life->wait->waited_ns + life->wait->weight) :
					 json_null());
	json_object_set_new(json, "at_least",
			    json_boolean(life->wait && life->wait->flags & SAMPLE_AT_LEAST));
	if (life->critical_ns) {
		json_object_set_new(json, "critical_ns", json_count(life->critical_ns));
		json_object_set_new(json, "critical_from",
				    json_instant(life->longest_leg.start_ns));
	}
	json_object_set_new(json, "spawn_stack", stack ? json_stack(dict, stack) : json_null());
	return json;
}

static int by_activity(const void *left, const void *right)
{
	const Life *a = left, *b = right;
	return COMPARE(b->critical_ns, a->critical_ns) ?:
		       COMPARE(b->ns[STATE_RUNNING] + b->ns[STATE_RUNNABLE],
			       a->ns[STATE_RUNNING] + a->ns[STATE_RUNNABLE]);
}

static int by_start(const void *left, const void *right)
{
	const Life *a = left, *b = right;
	return COMPARE(a->longest_leg.start_ns, b->longest_leg.start_ns) ?:
		       COMPARE(a->start_ns, b->start_ns)		 ?:
									   COMPARE(a->id, b->id);
}

// Leaves only the threads on the path.
static void add_critical_path(json_t *report, const Profile *profile, GArray *lives)
{
	g_autoptr(GArray) legs = critical_path(profile);
	g_autoptr(GHashTable) by_id = idmap_new(NULL);
	json_t *path = json_array();
	uint64_t total_ns = 0;

	array_each(Life, life, lives)
		g_hash_table_insert(by_id, ID(life->id), life);
	array_each(const Leg, leg, legs) {
		Life *life = g_hash_table_lookup(by_id, ID(leg->thread_id));
		json_t *json = json_span(leg->span);
		json_object_set_new(json, "id", json_count(leg->thread_id));
		json_array_append_new(path, json);
		life->critical_ns += span_length(leg->span);
		total_ns += span_length(leg->span);
		if (span_length(leg->span) > span_length(life->longest_leg))
			life->longest_leg = leg->span;
	}
	for (guint i = lives->len; i-- > 0;)
		if (!g_array_index(lives, Life, i).critical_ns)
			g_array_remove_index_fast(lives, i);
	json_object_set_new(report, "critical_path", path);
	json_object_set_new(report, "critical_ns", json_count(total_ns));
}

// Past the limit, the threads that wanted the least CPU are left out.
static void build(json_t *report, Profile *profile, const Query *query, size_t limit)
{
	g_autoptr(GArray) lives = gather(profile);
	g_autoptr(GHashTable) listed = idmap_new(NULL);
	json_t *threads = json_array();

	if (profile_is_imported(profile))
		profile_note(
			profile,
			"An imported file has no exact accounts; these are sums of its samples.");
	if (query->critical_path)
		add_critical_path(report, profile, lives);
	size_t count = lives->len;

	g_array_sort(lives, by_activity);
	g_array_set_size(lives, MIN(count, limit));
	g_array_sort(lives, by_start);
	array_each(const Life, life, lives)
		g_hash_table_add(listed, ID(life->id));
	array_each(const Life, life, lives)
		json_array_append_new(threads, life_json(profile, life, listed));
	json_object_set_new(report, "threads", threads);
	json_object_set_new(report, "omitted", json_count(count - lives->len));
}

const Report report_threads = {
	"threads",
	"the spawn tree, with each thread's exact account",
	FOR_THREADS,
	100000,
	100,
	.build = build,
	.print = threads_print,
};
