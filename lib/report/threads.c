#include "report/parts.h"

#include <string.h>
#include <sys/wait.h>

#define MAX_INDENT 24

// A thread over all its execs and renames.
typedef struct {
	uint64_t id;
	uint32_t latest; // its last entry in the dictionary
	int64_t latest_ns, start_ns;
	const Exit *exit;
	const Sample *wait; // the one that it is in at the window's end
	uint64_t ns[STATE_COUNT], observed_ns;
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
	json_object_set_new(json, "spawn_stack", stack ? json_stack(dict, stack) : json_null());
	return json;
}

static int by_activity(const void *left, const void *right)
{
	const Life *a = left, *b = right;
	return COMPARE(b->ns[STATE_RUNNING] + b->ns[STATE_RUNNABLE],
		       a->ns[STATE_RUNNING] + a->ns[STATE_RUNNABLE]);
}

static int by_start(const void *left, const void *right)
{
	const Life *a = left, *b = right;
	return COMPARE(a->start_ns, b->start_ns) ?: COMPARE(a->id, b->id);
}

// Past the limit, the threads that wanted the least CPU are left out.
static void build(json_t *report, Profile *profile, const Query *query, size_t limit)
{
	g_autoptr(GArray) lives = gather(profile);
	g_autoptr(GHashTable) listed = idmap_new(NULL);
	json_t *threads = json_array();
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

// The deepest caller outside the C library and the kernel.
static const char *spawner(const json_t *stack)
{
	for (size_t i = json_array_size(stack); i-- > 0;) {
		const json_t *frame = json_array_get(stack, i);
		const char *module = text_basename(field_text(frame, "module"));
		if (!field_is_set(frame, "kernel") && !g_str_has_prefix(module, "libc.") &&
		    !g_str_has_prefix(module, "libstdc++") && *module)
			return field_text(frame, "function");
	}
	return NULL;
}

static char *thread_title(const json_t *thread)
{
	GString *title = g_string_new(NULL);
	bool is_leader = field_number(thread, "pid") == field_number(thread, "tid");

	if (is_leader)
		json_each(argument, json_object_get(thread, "argv"))
			g_string_append_printf(
				title, "%s%s", title->len ? " " : "",
				title->len ? json_string_value(argument) ?: "" :
					     text_basename(json_string_value(argument) ?: ""));
	if (!title->len)
		g_string_printf(title, is_leader ? "%s" : "{%s}", field_text(thread, "thread"));
	if (field_is_set(thread, "merged"))
		g_string_append(title, " (many short-lived)");
	return g_string_free(title, FALSE);
}

static void print_thread(Page *page, const json_t *thread, int depth)
{
	g_autofree char *title = thread_title(thread);
	const char *from = spawner(json_object_get(thread, "spawn_stack"));
	int64_t waiting = field_number(thread, "waiting_ns");
	const char *signal = sigabbrev_np((int)field_number(thread, "signal"));
	Short status = field_is_set(thread, "exit_status") ?
			       text_count(field_number(thread, "exit_status")) :
			       (Short){ "" };

	page_printf(page, INK_PLAIN, "%7d %7d %8s %8s %8s %5s  %*s",
		    (int)field_number(thread, "pid"), (int)field_number(thread, "tid"),
		    text_duration(field_number(thread, "cpu_ns")).s,
		    text_duration(field_number(thread, "runnable_ns")).s,
		    text_duration(field_number(thread, "blocked_ns")).s,
		    field_is_set(thread, "signal") && signal ? signal : status.s,
		    MIN(2 * depth, MAX_INDENT), "");
	page_text(page, INK_PLAIN, title, MAX(page_room(page) - (from || waiting ? 18 : 0), 20));
	if (waiting)
		page_printf(page, INK_DIM, "  waiting %s%s",
			    field_is_set(thread, "at_least") ? ">" : "", text_duration(waiting).s);
	if (from && (!waiting || page_room(page) > 22)) {
		page_printf(page, INK_DIM, "  from ");
		page_text(page, INK_DIM, from, MAX(page_room(page), 16));
	}
	page_printf(page, INK_PLAIN, "\n");
}

typedef struct {
	const json_t *thread;
	int depth;
} Visit;

// Pushes in reverse, so that they are visited by start time. Each list is taken only once.
static void push_children(GArray *stack, GHashTable *children, int64_t parent, int depth)
{
	const GPtrArray *list = g_hash_table_lookup(children, ID(parent));

	for (guint i = list ? list->len : 0; i-- > 0;)
		g_array_append_vals(stack, &(Visit){ list->pdata[i], depth }, 1);
	g_hash_table_remove(children, ID(parent));
}

static void print(Page *page, const json_t *report)
{
	g_autoptr(GHashTable) children = idmap_new((GDestroyNotify)g_ptr_array_unref);
	g_autoptr(GArray) stack = array_new(Visit);

	json_each(thread, json_object_get(report, "threads")) {
		void *parent = ID(field_number(thread, "parent_id"));
		if (!g_hash_table_contains(children, parent))
			g_hash_table_insert(children, parent, g_ptr_array_new());
		g_ptr_array_add(g_hash_table_lookup(children, parent), (void *)thread);
	}
	push_children(stack, children, 0, 0);
	if (stack->len)
		page_printf(page, INK_DIM, "%7s %7s %8s %8s %8s %5s  COMMAND OR {THREAD}\n", "PID",
			    "TID", "RUNNING", "RUNNABLE", "BLOCKED", "EXIT");
	while (stack->len) {
		Visit visit = g_array_index(stack, Visit, stack->len - 1);
		g_array_set_size(stack, stack->len - 1);
		print_thread(page, visit.thread, visit.depth);
		push_children(stack, children, field_number(visit.thread, "id"), visit.depth + 1);
	}
	page_omitted(page, report, "threads with less CPU time");
}

const Report report_threads = {
	"threads",
	"the spawn tree, with each thread's exact account",
	FOR_THREADS,
	100000,
	100,
	.build = build,
	.print = print,
};
