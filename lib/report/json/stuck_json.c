#include "report/json/builders.h"

#include "analysis/stuck.h"

#include <inttypes.h>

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

	return json_pack("{so so ss ss ss sb so ss? so so so sb sb so so}", "pid",
			 json_count(waiter->thread->pid), "tid", json_count(waiter->thread->tid),
			 "comm", dict_label(dict, sample->thread, LABEL_COMM), "thread",
			 dict_label(dict, sample->thread, LABEL_THREAD), "state",
			 state_names[is_blocked ? STATE_BLOCKED : STATE_RUNNABLE], "idle",
			 waiter->is_idle, "syscall", json_text(dict, sample->syscall), "wait_kind",
			 is_blocked ? wait_kind_names[waiter->kind] : NULL, "waiting_on",
			 object_json(dict, waiter), "owner_tid", json_id(waiter->owner_tid),
			 "waiting_ns", json_count(waiter->age_ns), "at_least",
			 !!(sample->flags & SAMPLE_AT_LEAST), "deadlocked", waiter->is_deadlocked,
			 "group", json_count(waiter->group), "stack",
			 json_stack(dict, sample->stack));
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

void stuck_build(json_t *report, Profile *profile, const Query *query, size_t limit)
{
	g_autoptr(Stuck) stuck = stuck_new(profile, query, limit);
	json_t *threads = json_array();

	array_each(const Waiter, waiter, stuck->waiters)
		json_array_append_new(threads, waiter_json(profile->dict, waiter));
	json_object_update_new(
		report,
		json_pack("{so so so so so sb}", "threads", threads, "deadlocks",
			  deadlocks_json(stuck->deadlocks), "idle_threads_hidden",
			  json_count(stuck->idle_hidden), "omitted", json_count(stuck->omitted),
			  "as_of", stuck->has_data ? json_instant(stuck->time_ns) : json_null(),
			  "all_clear", stuck->is_all_clear));
	note_moment(profile, stuck);
	if (stuck->unknown_owners)
		profile_note(
			profile,
			"%s thread%s for a lock whose owner is not known, and may be in a deadlock that is not marked.",
			text_count(stuck->unknown_owners).s,
			stuck->unknown_owners == 1 ? " waits" : "s wait");
}
