// The threads that are waiting at the window's last moment with data.
#include "classify/wait_kind.h"
#include "report/moment.h"
#include "report/parts.h"

#include <inttypes.h>
#include <string.h>

#define SHOWN_THREADS 4

typedef struct {
	const Sample *sample;
	const Thread *thread;
	uint64_t age_ns;
	uint64_t group;	   // its process's name and its stack
	uint64_t group_ns; // the age of the oldest in it
	bool is_deadlocked, group_is_deadlocked;
} Waiter;

static bool is_idle(const Waiter *waiter)
{
	return waiter->sample->flags & SAMPLE_IDLE;
}

static GArray *find_waiters(const Profile *profile, int64_t time_ns)
{
	GArray *waiters = array_new(Waiter);

	array_each(const Sample, sample, profile->samples) {
		const Thread *thread = dict_thread(profile->dict, sample->thread);
		Waiter waiter = { sample, thread, sample->waited_ns + (time_ns - sample->time_ns),
				  (uint64_t)thread->labels[LABEL_COMM] << 32 | sample->stack };
		if (sample_waits_at(sample, time_ns))
			g_array_append_val(waiters, waiter);
	}
	return waiters;
}

// The last part of a wait has its waker in the same field.
static uint32_t owner_of(const Waiter *waiter)
{
	return waiter->sample->peer.id ? 0 : waiter->sample->peer.tid;
}

static json_t *cycle_json(Waiter *first, GHashTable *by_tid)
{
	json_t *tids = json_array();

	for (Waiter *at = first; !at->is_deadlocked;
	     at = g_hash_table_lookup(by_tid, ID(owner_of(at)))) {
		at->is_deadlocked = true;
		json_array_append_new(tids, json_count(at->thread->tid));
	}
	return tids;
}

// Each thread waits for one owner at most, so a walk that meets its own history has found a cycle.
static json_t *find_deadlocks(GArray *waiters)
{
	g_autoptr(GHashTable) by_tid = idmap_new(NULL);
	g_autoptr(GHashTable) histories = idmap_new(NULL);
	json_t *cycles = json_array();

	array_each(Waiter, waiter, waiters)
		if (owner_of(waiter))
			g_hash_table_insert(by_tid, ID(waiter->thread->tid), waiter);
	array_each(Waiter, start, waiters) {
		Waiter *at = owner_of(start) ? start : NULL;
		for (; at && !g_hash_table_contains(histories, at);
		     at = g_hash_table_lookup(by_tid, ID(owner_of(at))))
			g_hash_table_insert(histories, at, start);
		if (at && g_hash_table_lookup(histories, at) == start)
			json_array_append_new(cycles, cycle_json(at, by_tid));
	}
	return cycles;
}

static int by_urgency(const void *left, const void *right)
{
	const Waiter *a = left, *b = right;

	if (a->group == b->group)
		return COMPARE(b->age_ns, a->age_ns);
	return COMPARE(b->group_is_deadlocked, a->group_is_deadlocked) ?:
		       COMPARE(is_idle(a), is_idle(b))		       ?:
		       COMPARE(b->group_ns, a->group_ns)	       ?:
									 COMPARE(a->group, b->group);
}

static void sort_waiters(GArray *waiters)
{
	g_autoptr(GHashTable) oldest = idmap_new(NULL);
	g_autoptr(GHashTable) deadlocked = idmap_new(NULL);

	array_each(const Waiter, waiter, waiters) {
		g_hash_table_insert(oldest, ID(waiter->group),
				    ID(MAX(idmap_get(oldest, waiter->group), waiter->age_ns)));
		idmap_add(deadlocked, waiter->group, waiter->is_deadlocked);
	}
	array_each(Waiter, waiter, waiters) {
		waiter->group_ns = idmap_get(oldest, waiter->group);
		waiter->group_is_deadlocked = idmap_get(deadlocked, waiter->group);
	}
	g_array_sort(waiters, by_urgency);
}

static json_t *object_json(const Dict *dict, const Waiter *waiter)
{
	static const char *const on_descriptors[] = {
		"read",	    "write",	  "readv",	 "writev",  "pread64", "pwrite64",
		"recvfrom", "recvmsg",	  "sendto",	 "sendmsg", "accept",  "accept4",
		"connect",  "fsync",	  "fdatasync",	 "flock",   "fcntl",   "ioctl",
		"splice",   "epoll_wait", "epoll_pwait", NULL,
	};
	const char *syscall = dict_string(dict, waiter->sample->syscall);
	uint64_t object = waiter->sample->object;

	if (waiter->sample->kind != SAMPLE_BLOCKED || !(waiter->sample->flags & SAMPLE_HAS_OBJECT))
		return json_null();
	const char *lock = owner_of(waiter) ? "mutex" : "futex";
	if (!strcmp(syscall, "futex"))
		return object ? json_sprintf("%s 0x%" PRIx64, lock, object) : json_string(lock);
	return g_strv_contains(on_descriptors, syscall) ? json_sprintf("fd %d", (int)object) :
							  json_null();
}

static json_t *waiter_json(const Dict *dict, const Waiter *waiter, size_t group)
{
	const Sample *sample = waiter->sample;
	bool is_blocked = sample->kind == SAMPLE_BLOCKED;

	return json_pack("{so so ss ss ss sb so ss? so so so sb sb so so}", "pid",
			 json_count(waiter->thread->pid), "tid", json_count(waiter->thread->tid),
			 "comm", dict_label(dict, sample->thread, LABEL_COMM), "thread",
			 dict_label(dict, sample->thread, LABEL_THREAD), "state",
			 state_names[is_blocked ? STATE_BLOCKED : STATE_RUNNABLE], "idle",
			 is_idle(waiter), "syscall", json_text(dict, sample->syscall), "wait_kind",
			 is_blocked ? wait_kind_names[wait_kind(dict, sample)] : NULL, "waiting_on",
			 object_json(dict, waiter), "owner_tid", json_id(owner_of(waiter)),
			 "waiting_ns", json_count(waiter->age_ns), "at_least",
			 !!(sample->flags & SAMPLE_AT_LEAST), "deadlocked", waiter->is_deadlocked,
			 "group", json_count(group), "stack", json_stack(dict, sample->stack));
}

static void note_unknown_owners(Profile *profile, const GArray *waiters)
{
	size_t count = 0;

	array_each(const Waiter, waiter, waiters)
		count += waiter->sample->kind == SAMPLE_BLOCKED && !is_idle(waiter) &&
			 !owner_of(waiter) && wait_kind(profile->dict, waiter->sample) == WAIT_LOCK;
	if (count)
		profile_note(
			profile,
			"%s thread%s for a lock whose owner is not known, and may be in a deadlock that is not marked.",
			text_count(count).s, count == 1 ? " waits" : "s wait");
}

// The limit is on groups. What looks idle may be the very hang, so a selection hides nothing.
static void build(json_t *report, Profile *profile, const Query *query, size_t limit)
{
	Moment moment = moment_find(profile);
	g_autoptr(GArray) waiters = find_waiters(profile, moment.time_ns);
	bool shows_idle = query->idle || query->pid || !selector_is_empty(query->selector);
	json_t *threads = json_array(), *deadlocks = find_deadlocks(waiters);
	size_t groups = 0, hidden = 0, omitted = 0;
	uint64_t last = 0;

	sort_waiters(waiters);
	array_each(const Waiter, waiter, waiters) {
		bool is_hidden = is_idle(waiter) && !shows_idle;
		groups += !is_hidden && (!groups || waiter->group != last);
		last = is_hidden ? last : waiter->group;
		hidden += is_hidden;
		omitted += !is_hidden && groups > limit;
		if (!is_hidden && groups <= limit)
			json_array_append_new(threads, waiter_json(profile->dict, waiter, groups));
	}
	json_object_update_new(report,
			       json_pack("{so so so so}", "threads", threads, "deadlocks",
					 deadlocks, "idle_threads_hidden", json_count(hidden),
					 "omitted", json_count(omitted)));
	json_object_set_new(report, "as_of",
			    moment.has_data ? json_instant(moment.time_ns) : json_null());
	json_object_set_new(report, "all_clear", json_boolean(moment.has_all_waits && !groups));
	note_unknown_owners(profile, waiters);
}

static void print_deadlock(Page *page, const json_t *tids)
{
	g_autoptr(GString) line = g_string_new("Deadlock: thread");

	for (size_t i = 0; i <= json_array_size(tids) && json_array_size(tids); i++)
		g_string_append_printf(
			line, "%s %d",
			i > 1 ? ", which waits for one held by" :
			i     ? " waits for a mutex held by" :
				"",
			(int)json_integer_value(json_array_get(tids, i % json_array_size(tids))));
	page_wrap(page, INK_WARNING, g_string_append_c(line, '.')->str, 2);
	page_printf(page, INK_PLAIN, "\n");
}

static void print_title(Page *page, const json_t *first, size_t count)
{
	g_autoptr(GString) line = g_string_new(NULL);

	g_string_printf(line, "%zu thread%s of %s, %s", count, count == 1 ? "" : "s",
			field_text(first, "comm"),
			field_is_set(first, "wait_kind") ? "blocked" : "waiting for a CPU");
	if (field_is_set(first, "syscall"))
		g_string_append_printf(line, " in %s", field_text(first, "syscall"));
	if (field_is_set(first, "wait_kind") &&
	    strcmp(field_text(first, "wait_kind"), "other") != 0)
		g_string_append_printf(line, " (%s)", field_text(first, "wait_kind"));
	g_string_append(line, field_is_set(first, "idle") ? "; this looks idle" : "");
	page_wrap(page, INK_BOLD, line->str, 2);
}

static void print_thread(Page *page, const json_t *thread)
{
	g_autoptr(GString) line = g_string_new(NULL);

	g_string_printf(line, "tid %d (%s) of pid %d, for %s%s", (int)field_number(thread, "tid"),
			field_text(thread, "thread"), (int)field_number(thread, "pid"),
			field_is_set(thread, "at_least") ? "at least " : "",
			text_duration(field_number(thread, "waiting_ns")).s);
	if (field_is_set(thread, "waiting_on"))
		g_string_append_printf(line, ", on %s", field_text(thread, "waiting_on"));
	if (field_is_set(thread, "owner_tid"))
		g_string_append_printf(line, ", held by tid %d",
				       (int)field_number(thread, "owner_tid"));
	page_printf(page, INK_PLAIN, "  ");
	page_wrap(page, INK_PLAIN, line->str, 4);
}

// Innermost first, as debuggers do. Of the kernel's frames the first few say it all.
static void print_stack(Page *page, const json_t *stack)
{
	enum { KERNEL_FRAMES_SHOWN = 3 };

	for (size_t i = json_array_size(stack), kernel = 0; i-- > 0;) {
		const json_t *frame = json_array_get(stack, i);
		bool is_kernel = field_is_set(frame, "kernel");
		if (is_kernel && ++kernel > KERNEL_FRAMES_SHOWN)
			continue;
		page_printf(page, INK_PLAIN, "      ");
		page_frame(page, is_kernel ? INK_DIM : INK_PLAIN, frame, page_room(page));
		page_printf(page, INK_PLAIN, "\n");
	}
}

static void print_group(Page *page, const json_t *threads, size_t first, size_t count)
{
	print_title(page, json_array_get(threads, first), count);
	for (size_t i = 0; i < MIN(count, SHOWN_THREADS); i++)
		print_thread(page, json_array_get(threads, first + i));
	if (count > SHOWN_THREADS)
		page_printf(page, INK_DIM, "  and %zu more; --json lists them\n",
			    count - SHOWN_THREADS);
	print_stack(page, json_object_get(json_array_get(threads, first), "stack"));
	page_printf(page, INK_PLAIN, "\n");
}

static void print(Page *page, const json_t *report)
{
	const json_t *threads = json_object_get(report, "threads");

	if (field_is_set(report, "all_clear"))
		page_printf(page, INK_PLAIN,
			    "No thread was stuck at %s; for an earlier moment, use --until.\n",
			    clock_text(field_text(report, "as_of")).s);
	else if (json_is_null(json_object_get(report, "as_of")))
		page_printf(page, INK_WARNING, "There is no data to tell who is stuck.\n");
	json_each(tids, json_object_get(report, "deadlocks"))
		print_deadlock(page, tids);
	for (size_t first = 0, end = 0; first < json_array_size(threads); first = end) {
		while (end < json_array_size(threads) &&
		       field_number(json_array_get(threads, end), "group") ==
			       field_number(json_array_get(threads, first), "group"))
			end++;
		print_group(page, threads, first, end - first);
	}
	page_omitted(page, report, "threads");
	if (field_number(report, "idle_threads_hidden"))
		page_printf(page, INK_DIM,
			    "%s more threads wait for work; --idle or a selection shows them.\n",
			    text_count(field_number(report, "idle_threads_hidden")).s);
}

const Report report_stuck = {
	"stuck",
	"the threads that are waiting now: where, on what, and for how long",
	FOR_STUCK,
	10000,
	100,
	.is_instant = true,
	.build = build,
	.print = print,
};
