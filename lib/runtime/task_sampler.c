#include "runtime/task_sampler.h"

#include "base/clock.h"
#include "base/intern.h"
#include "proc/remote.h"

#define MAX_TRIES 3
#define FOLLOWED_FOR_EACH_STACK 32
#define NEWEST_FOLLOWED 64
// A runtime gives the place of a task that has just ended to the next one.
#define GONE_KEPT_NS (30 * SECOND)
// A long list is read again only after so many times as long as that took.
#define LISTING_PAUSE 500
#define LISTING_READS 2000000

typedef struct {
	TaskGlance glance;
	struct parked_task task;
	GArray *frames;
	uint64_t stack; // a hash of those
	int64_t alive_ns;
	bool is_parked, was_seen;
	// Its mark was the same at the last two looks. That of a busy task can be so by chance.
	bool is_settled;
} KnownTask;

struct TaskSampler {
	const Runtime *runtime;
	Subject *subject;
	GArray *handles;
	int64_t next_listing_ns, listed_ns;
	GHashTable *followed; // ID(handle) to KnownTask
	bool knows_all;	      // the last look followed every task, so any other is new
};

typedef struct {
	TaskSampler *sampler;
	int64_t now_ns;
	TaskLook head;
	GArray *tasks, *frames;
	GHashTable *stacks;   // ID(stack) to 1 plus the index of its first frame
	GHashTable *followed; // ID(stack) to how many are followed
} Looking;

static void known_free(void *known)
{
	g_array_unref(((KnownTask *)known)->frames);
	g_free(known);
}

static KnownTask *known_new(void)
{
	return g_memdup2(&(KnownTask){ .frames = array_new(struct heap_frame) }, sizeof(KnownTask));
}

TaskSampler *task_sampler_new(const Runtime *runtime, Subject *subject)
{
	TaskSampler sampler = { runtime, subject, array_new(uint64_t),
				.followed = idmap_new(known_free) };
	return g_memdup2(&sampler, sizeof(sampler));
}

void task_sampler_free(TaskSampler *sampler)
{
	g_array_unref(sampler->handles);
	g_hash_table_unref(sampler->followed);
	g_free(sampler);
}

static bool is_same(TaskGlance a, TaskGlance b)
{
	return a.id == b.id && a.mark == b.mark;
}

static uint64_t hash_frames(const GArray *frames)
{
	uint64_t hash = 1;

	array_each(const struct heap_frame, frame, frames)
		hash = hash_mix(hash_mix(hash + frame->code + frame->fingerprint) + frame->place);
	return hash;
}

// A stack counts only if the task has not run meanwhile. Returns the last glance.
static TaskGlance read_still(Looking *look, uint64_t handle, TaskGlance before, KnownTask *known)
{
	const TaskSampler *sampler = look->sampler;

	for (int tries = 0; before.mark && tries < MAX_TRIES; tries++) {
		known->task = (struct parked_task){ .id = handle };
		g_array_set_size(known->frames, 0);
		bool is_read = sampler->runtime->read_task(sampler->subject, &known->task,
							   known->frames);
		TaskGlance after = sampler->runtime->glance_at_task(sampler->subject, handle);
		known->is_parked = is_read && is_same(before, after);
		known->stack = hash_frames(known->frames);
		if (known->is_parked)
			return after;
		before = after;
	}
	known->is_parked = false;
	look->head.moved += !!before.mark;
	return before;
}

// Most tasks stay as they were, and those made together lie together.
static bool is_unchanged(const TaskSampler *sampler, uint64_t handle, const KnownTask *known)
{
	if (!known->is_settled && (known->glance.id || !known->was_seen))
		return false;
	remote_use_pages(true);
	TaskGlance glance = sampler->runtime->glance_at_task(sampler->subject, handle);
	remote_use_pages(false);
	return is_same(glance, known->glance);
}

static void read_again(Looking *look, uint64_t handle, KnownTask *known)
{
	const TaskSampler *sampler = look->sampler;

	known->alive_ns = known->glance.id ? look->now_ns : known->alive_ns ?: look->now_ns;
	if (is_unchanged(sampler, handle, known))
		return;
	KnownTask old = *known;
	known->glance = read_still(
		look, handle, sampler->runtime->glance_at_task(sampler->subject, handle), known);
	known->is_settled = known->is_parked && old.is_parked && known->stack == old.stack &&
			    is_same(known->glance, old.glance);
	known->was_seen = true;

	struct parked_task *task = &known->task;
	// A runtime may know of an earlier time.
	task->since_ns = MIN(known->is_settled ? old.task.since_ns : look->now_ns,
			     task->since_ns ?: INT64_MAX);
	task->flags |= known->is_settled ? old.task.flags & TASK_AT_LEAST :
		       old.was_seen	 ? 0 :
					   TASK_AT_LEAST;
	task->born_ns = !old.was_seen			  ? 0 :
			known->glance.id == old.glance.id ? old.task.born_ns :
							    look->now_ns;
}

static void add_task(Looking *look, const KnownTask *known, float tasks, uint32_t flags)
{
	struct parked_task task = known->task;

	if (!idmap_get(look->stacks, known->stack)) {
		idmap_add(look->stacks, known->stack, look->frames->len + 1);
		g_array_append_vals(look->frames, known->frames->data, known->frames->len);
	}
	task.first_frame = idmap_get(look->stacks, known->stack) - 1;
	task.frame_count = known->frames->len;
	task.flags |= flags;
	task.tasks = tasks;
	g_array_append_val(look->tasks, task);
}

static int by_address(const void *a, const void *b)
{
	return COMPARE(GPOINTER_TO_SIZE(a), GPOINTER_TO_SIZE(b));
}

static void look_at_followed(Looking *look)
{
	GHashTable *followed = look->sampler->followed;
	g_autoptr(GList) handles = g_list_sort(g_hash_table_get_keys(followed), by_address);

	remote_forget_pages();
	for (const GList *at = handles; at; at = at->next) {
		KnownTask *known = g_hash_table_lookup(followed, at->data);
		read_again(look, GPOINTER_TO_SIZE(at->data), known);
		if (!known->is_parked)
			continue;
		add_task(look, known, 1, TASK_FOLLOWED);
		idmap_add(look->followed, known->stack, 1);
	}
}

static bool has_room(const TaskSampler *sampler)
{
	return g_hash_table_size(sampler->followed) < MAX_FOLLOWED_TASKS;
}

// Those that are drawn are followed only from the next look on, or they would count twice.
static void look_at_drawn(Looking *look, GHashTable *promoted)
{
	const TaskSampler *sampler = look->sampler;
	double step = (double)sampler->handles->len / MAX_DRAWN_TASKS;

	for (int i = 0; i < MAX_DRAWN_TASKS; i++) {
		guint index = MIN((guint)(step * (i + g_random_double())),
				  sampler->handles->len - 1);
		uint64_t handle = g_array_index(sampler->handles, uint64_t, index);
		if (g_hash_table_contains(sampler->followed, ID(handle)))
			continue;
		KnownTask *known = known_new();
		read_again(look, handle, known);
		if (known->is_parked)
			add_task(look, known, (float)step, 0);
		if (known->is_parked &&
		    idmap_get(look->followed, known->stack) < FOLLOWED_FOR_EACH_STACK) {
			idmap_add(look->followed, known->stack, 1);
			g_hash_table_insert(promoted, ID(handle), known);
		} else {
			known_free(known);
		}
	}
}

static gboolean take_promoted(void *handle, void *known, void *sampler)
{
	return has_room(sampler) &&
	       g_hash_table_insert(((TaskSampler *)sampler)->followed, handle, known);
}

// Of those that have stayed in one wait, enough are kept for the age of their stack's oldest.
static gboolean is_spare(void *handle, void *item, void *context)
{
	const KnownTask *known = item;
	Looking *look = context;
	uint64_t alike = idmap_get(look->followed, known->stack);

	if (!known->glance.id)
		return look->now_ns - known->alive_ns > GONE_KEPT_NS || !has_room(look->sampler);
	if (!known->is_settled || alike <= FOLLOWED_FOR_EACH_STACK ||
	    (known->task.born_ns && look->now_ns - known->task.since_ns < GONE_KEPT_NS &&
	     has_room(look->sampler)))
		return FALSE;
	idmap_add(look->followed, known->stack, -1);
	return TRUE;
}

static void look_at_part(Looking *look)
{
	g_autoptr(GHashTable) promoted = idmap_new(known_free);
	TaskSampler *sampler = look->sampler;

	look_at_drawn(look, promoted);
	g_hash_table_foreach_remove(sampler->followed, is_spare, look);
	g_hash_table_foreach_steal(promoted, take_promoted, sampler);
}

// Forgets those that are no longer listed.
static void follow_all(TaskSampler *sampler)
{
	g_autoptr(GHashTable) before = sampler->followed;

	sampler->followed = idmap_new(known_free);
	array_each(const uint64_t, handle, sampler->handles) {
		KnownTask *known;
		if (!g_hash_table_steal_extended(before, ID(*handle), NULL, (void **)&known)) {
			known = known_new();
			known->was_seen = sampler->knows_all;
		}
		g_hash_table_insert(sampler->followed, ID(*handle), known);
	}
}

static void follow_newest(TaskSampler *sampler, guint known_count)
{
	const GArray *handles = sampler->handles;

	for (guint i = MAX(handles->len - NEWEST_FOLLOWED, known_count); i < handles->len; i++) {
		void *handle = ID(g_array_index(handles, uint64_t, i));
		if (has_room(sampler) && !g_hash_table_contains(sampler->followed, handle))
			g_hash_table_insert(sampler->followed, handle, known_new());
	}
}

static bool list_if_due(TaskSampler *sampler, int64_t now_ns)
{
	int64_t start_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
	guint known_count = sampler->handles->len;

	if (known_count > MAX_FOLLOWED_TASKS && now_ns < sampler->next_listing_ns)
		return true;
	g_array_set_size(sampler->handles, 0);
	remote_allow(LISTING_READS);
	if (!sampler->runtime->list_tasks(sampler->subject, sampler->handles))
		return false;
	bool is_short = sampler->handles->len <= MAX_FOLLOWED_TASKS;
	is_short ? follow_all(sampler) : follow_newest(sampler, known_count);
	sampler->knows_all = is_short;
	sampler->listed_ns = is_short ? 0 : clock_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns;
	sampler->next_listing_ns = now_ns + LISTING_PAUSE * sampler->listed_ns;
	return true;
}

void task_sampler_look(TaskSampler *sampler, GByteArray *reply)
{
	g_autoptr(GArray) tasks = array_new(struct parked_task);
	g_autoptr(GArray) frames = array_new(struct heap_frame);
	g_autoptr(GHashTable) stacks = idmap_new(NULL), followed = idmap_new(NULL);
	Looking look = { sampler, monotonic_ns(), {}, tasks, frames, stacks, followed };
	int64_t start_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);

	sampler->listed_ns = 0;
	if (!list_if_due(sampler, look.now_ns))
		return;
	look_at_followed(&look);
	if (!sampler->knows_all)
		look_at_part(&look);
	look.head = (TaskLook){ clock_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns - sampler->listed_ns,
				tasks->len, frames->len, look.head.moved, !sampler->knows_all };
	g_byte_array_append(reply, (const guint8 *)&look.head, sizeof(look.head));
	g_byte_array_append(reply, (guint8 *)tasks->data, tasks->len * sizeof(struct parked_task));
	g_byte_array_append(reply, (guint8 *)frames->data, frames->len * sizeof(struct heap_frame));
}
