#include "report/json/builders.h"

#include "analysis/stuck.h"
#include "classify/reasons.h"

#include <inttypes.h>
#include <math.h>

static json_t *object_json(const Dict *dict, const Waiter *waiter)
{
	const char *lock = waiter->owner_tid ? "mutex" : "futex";
	uint64_t object = waiter->sample->object;

	switch (wait_object_kind(dict, waiter->sample)) {
	case OBJECT_FUTEX:
		return object ? json_sprintf("%s 0x%" PRIx64, lock, object) : json_string(lock);
	case OBJECT_DESCRIPTOR:
		return json_sprintf("fd %d", (int)object);
	default:
		return json_null();
	}
}

static json_t *waiter_json(const Dict *dict, const Waiter *waiter)
{
	const Sample *sample = waiter->sample;
	bool is_blocked = sample->kind == SAMPLE_BLOCKED;

	json_t *json = json_pack(
		"{so so ss ss ss sb so ss? so so so sb sb so so}", "pid",
		json_count(waiter->thread->pid), "tid", json_count(waiter->thread->tid), "comm",
		dict_label(dict, sample->thread, LABEL_COMM), "thread",
		dict_label(dict, sample->thread, LABEL_THREAD), "state",
		state_names[is_blocked ? STATE_BLOCKED : STATE_RUNNABLE], "idle", waiter->is_idle,
		"syscall", json_text(dict, sample->syscall), "wait_kind",
		is_blocked ? wait_kind_names[waiter->kind] : NULL, "waiting_on",
		object_json(dict, waiter), "owner_tid", json_id(waiter->owner_tid), "waiting_ns",
		json_count(waiter->age_ns), "at_least", !!(sample->flags & SAMPLE_AT_LEAST),
		"deadlocked", waiter->is_deadlocked, "group", json_count(waiter->group), "stack",
		json_stack(dict, sample->stack));

	json_object_update_new(json, json_pack("{so so ss sb}", "culprit",
					       json_last_index(dict, waiter->own), "target",
					       waiting_on_json(dict, sample, waiter->kind),
					       "because", reason_text(sample), "unclear",
					       !!(sample->flags & SAMPLE_UNCLEAR)));
	json_set_chain(json, dict, waiter->chain);
	return json;
}

static json_t *group_json(const Dict *dict, const ParkedGroup *group)
{
	const Sample *sample = group->sample;
	json_t *json = json_pack("{so ss so so sb sb ss ss so so so}", "pid",
				 json_count(dict_thread(dict, sample->thread)->pid), "comm",
				 dict_label(dict, sample->thread, LABEL_COMM), "count",
				 json_count(MAX(llround(group->count), 1)), "waiting_ns",
				 json_count(group->age_ns), "idle", !!(sample->flags & SAMPLE_IDLE),
				 "unclear", !!(sample->flags & SAMPLE_UNCLEAR), "wait_kind",
				 wait_kind_names[group->kind], "because", reason_text(sample),
				 "target", waiting_on_json(dict, sample, group->kind), "stack",
				 json_stack(dict, sample->stack), "culprit",
				 json_last_index(dict, group->own));

	json_set_chain(json, dict, group->chain);
	return json;
}

static void add_tasks(json_t *report, const Dict *dict, const StuckTasks *tasks)
{
	json_t *groups = json_array();

	array_each(const ParkedGroup, group, tasks->groups)
		json_array_append_new(groups, group_json(dict, group));
	json_object_update_new(report,
			       json_pack("{so so so}", "tasks", groups, "idle_tasks_hidden",
					 json_count(llround(tasks->idle_hidden)), "omitted_tasks",
					 json_count(llround(tasks->omitted))));
}

static json_t *deadlocks_json(const GPtrArray *deadlocks)
{
	json_t *cycles = json_array();

	for (guint i = 0; i < deadlocks->len; i++) {
		const GArray *cycle = deadlocks->pdata[i];
		json_t *tids = json_array();
		array_each(const uint32_t, tid, cycle)
			json_array_append_new(tids, json_count(*tid));
		json_array_append_new(cycles, tids);
	}
	return cycles;
}

static void note_moment(Profile *profile, const Stuck *stuck)
{
	static const char *const missing[] = {
		[MISSING_IMPORTED] =
			"This file shows only the waits that began while it was recorded",
		[MISSING_UNREAD] = "Some threads could not be read",
		[MISSING_ROLLED] = "Only the longest waits of that time are kept",
	};
	int64_t before_end_ns = profile->window.end_ns - stuck->time_ns;

	// Where there is no thread at all, every report's notes say why.
	if (!stuck->has_data && profile->accounts->len)
		profile_note(
			profile,
			"There is no data for the end of this window: these threads were last seen at %s. Choose an earlier moment with --until.",
			text_instant(stuck->last_seen_ns).s);
	if (stuck->has_data && before_end_ns > 0)
		profile_note(
			profile,
			"This is as of %s, the last moment with data, %s before the end of the window.",
			text_instant(stuck->time_ns).s, text_duration(before_end_ns).s);
	if (stuck->has_data && stuck->missing)
		profile_note(profile, "%s, so others may have been stuck too.",
			     missing[stuck->missing]);
}

static void append_worst(GString *line, const json_t *worst, bool is_at_least)
{
	g_string_append_printf(line, "Stuck for %s%s: ", is_at_least ? "at least " : "",
			       text_duration(field_number(worst, "waiting_ns")).s);
	verdict_append_held(line, field_text(worst, "comm"), json_object_get(worst, "target"),
			    worst);
}

// Returns whether it is an all-clear.
static bool append_verdict(GString *line, const Profile *profile, const Query *query,
			   const Stuck *stuck)
{
	if (!stuck->has_data) {
		g_string_append(line, "There is no data to tell who is stuck");
	} else if (query->waiting_on && !profile->samples->len) {
		g_string_append_printf(line, NO_SUCH_WAIT, query->waiting_on);
	} else if (stuck->tasks.worst &&
		   (!stuck->worst || stuck->worst->sample->reason == REASON_UPSTREAM ||
		    stuck->tasks.worst->age_ns > stuck->worst->age_ns)) {
		g_autoptr(json_t) worst = group_json(profile->dict, stuck->tasks.worst);
		append_worst(line, worst, true);
	} else if (stuck->worst) {
		g_autoptr(json_t) worst = waiter_json(profile->dict, stuck->worst);
		append_worst(line, worst, field_is_set(worst, "at_least"));
	} else if (stuck->missing || stuck->omitted) {
		g_string_append(line, "No thread was seen stuck, but some are missing");
	} else {
		return verdict_append_quiet(line, profile, &stuck->blind_spots,
					    stuck->has_unclear || stuck->tasks.has_unclear,
					    "stuck");
	}
	return false;
}

void stuck_build(json_t *report, Profile *profile, const Query *query, size_t limit)
{
	g_autoptr(Stuck) stuck = stuck_new(profile, query, limit);
	json_t *threads = json_array();
	g_autoptr(GString) verdict = g_string_new(NULL);
	bool is_all_clear = append_verdict(verdict, profile, query, stuck);

	array_each(const Waiter, waiter, stuck->waiters)
		json_array_append_new(threads, waiter_json(profile->dict, waiter));
	json_object_update_new(
		report,
		json_pack("{ss so so so so so sb}", "verdict", g_string_append_c(verdict, '.')->str,
			  "threads", threads, "deadlocks", deadlocks_json(stuck->deadlocks),
			  "idle_threads_hidden", json_count(stuck->idle_hidden), "omitted",
			  json_count(stuck->omitted), "as_of",
			  stuck->has_data ? json_instant(stuck->time_ns) : json_null(), "all_clear",
			  is_all_clear));
	json_object_set_new(report, "idle", json_boolean(query->idle));
	add_tasks(report, profile->dict, &stuck->tasks);
	note_moment(profile, stuck);
	if (stuck->unknown_owners)
		profile_note(
			profile,
			"%s thread%s for a lock whose owner is not known, and may be in a deadlock that is not marked.",
			text_count(stuck->unknown_owners).s,
			stuck->unknown_owners == 1 ? " waits" : "s wait");
}
