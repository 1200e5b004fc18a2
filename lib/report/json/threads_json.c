#include "report/json/builders.h"

#include "analysis/thread_lives.h"
#include "model/origin.h"

#include <sys/wait.h>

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

static json_t *life_json(const Profile *profile, const ThreadLife *life, GHashTable *listed)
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
				    json_instant(life->longest_part.start_ns));
	}
	json_object_set_new(json, "spawn_stack", stack ? json_stack(dict, stack) : json_null());
	return json;
}

static void add_critical_path(json_t *report, const GArray *parts)
{
	json_t *path = json_array();
	uint64_t total_ns = 0;

	array_each(const CriticalPart, part, parts) {
		json_t *json = json_span(part->span);
		json_object_set_new(json, "id", json_count(part->thread_id));
		json_array_append_new(path, json);
		total_ns += span_length(part->span);
	}
	json_object_set_new(report, "critical_path", path);
	json_object_set_new(report, "critical_ns", json_count(total_ns));
}

void threads_build(json_t *report, Profile *profile, const Query *query, size_t limit)
{
	size_t count;
	g_autoptr(GArray) parts = query->critical_path ? critical_path(profile) : NULL;
	g_autoptr(GArray) lives = thread_lives(profile, parts, limit, &count);
	g_autoptr(GHashTable) listed = idmap_new(NULL);
	json_t *threads = json_array();

	if (profile_is_imported(profile))
		profile_note(
			profile,
			"An imported file has no exact accounts; these are sums of its samples.");
	if (parts)
		add_critical_path(report, parts);
	array_each(const ThreadLife, life, lives)
		g_hash_table_add(listed, ID(life->id));
	array_each(const ThreadLife, life, lives)
		json_array_append_new(threads, life_json(profile, life, listed));
	json_set_rows(report, "threads", threads, count);
}
