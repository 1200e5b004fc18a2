#include "analysis/timelines.h"

// Of one thread in one span. The latest speak for the rest.
#define MAX_OVERLAPS 256
#define MAX_THREADS 256
#define MAX_TASK_SAMPLES 4096

typedef struct {
	const Thread *thread;
	GPtrArray *samples, *sums; // the first by their ends, once is_sorted
	bool is_sorted;
} Timeline;

struct Timelines {
	const Profile *profile;
	GHashTable *by_id;				   // to Timeline; NULL until asked
	GHashTable *by_tid, *by_pid, *by_parent, *by_comm; // each to a GPtrArray of those
	GHashTable *tasks;				   // ID(pid) to Timeline
};

Timelines *timelines_new(const Profile *profile)
{
	return g_memdup2(&(Timelines){ profile }, sizeof(Timelines));
}

static Timeline *timeline_new(const Thread *thread)
{
	return g_memdup2(&(Timeline){ thread, g_ptr_array_new(), g_ptr_array_new() },
			 sizeof(Timeline));
}

static void timeline_free(void *item)
{
	Timeline *timeline = item;

	g_ptr_array_unref(timeline->samples);
	g_ptr_array_unref(timeline->sums);
	g_free(timeline);
}

void timelines_free(Timelines *timelines)
{
	g_clear_pointer(&timelines->by_id, g_hash_table_unref);
	g_clear_pointer(&timelines->by_tid, g_hash_table_unref);
	g_clear_pointer(&timelines->by_pid, g_hash_table_unref);
	g_clear_pointer(&timelines->by_parent, g_hash_table_unref);
	g_clear_pointer(&timelines->by_comm, g_hash_table_unref);
	g_clear_pointer(&timelines->tasks, g_hash_table_unref);
	g_free(timelines);
}

static void list_under(GHashTable *lists, uint64_t key, Timeline *timeline)
{
	GPtrArray *list = g_hash_table_lookup(lists, ID(key));

	if (!list)
		g_hash_table_insert(lists, ID(key), list = g_ptr_array_new());
	g_ptr_array_add(list, timeline);
}

static Timeline *timeline_of(Timelines *timelines, const Thread *thread)
{
	Timeline *timeline = g_hash_table_lookup(timelines->by_id, ID(thread->id));

	if (timeline)
		return timeline;
	timeline = timeline_new(thread);
	g_hash_table_insert(timelines->by_id, ID(thread->id), timeline);
	list_under(timelines->by_tid, thread->tid, timeline);
	list_under(timelines->by_pid, thread->pid, timeline);
	list_under(timelines->by_parent, thread->parent_id, timeline);
	list_under(timelines->by_comm, thread->labels[LABEL_COMM], timeline);
	return timeline;
}

static void add_task(Timelines *timelines, const Sample *sample)
{
	const Thread *thread = dict_thread(timelines->profile->dict, sample->thread);
	Timeline *timeline = g_hash_table_lookup(timelines->tasks, ID(thread->pid));

	if (!timeline)
		g_hash_table_insert(timelines->tasks, ID(thread->pid),
				    timeline = timeline_new(thread));
	g_ptr_array_add(timeline->samples, (void *)sample);
}

static void add_samples(Timelines *timelines, const GArray *samples, Timeline **known)
{
	array_each(const Sample, sample, samples) {
		if (sample->kind == SAMPLE_TASK)
			add_task(timelines, sample);
		if (sample->kind > SAMPLE_BLOCKED || sample->flags & SAMPLE_LOST)
			continue;
		Timeline **timeline = &known[sample->thread];
		*timeline = *timeline ?:
					timeline_of(timelines, dict_thread(timelines->profile->dict,
									   sample->thread));
		g_ptr_array_add(sample->flags & SAMPLE_SUM ? (*timeline)->sums :
							     (*timeline)->samples,
				(void *)sample);
	}
}

static void prepare(Timelines *timelines)
{
	const Profile *profile = timelines->profile;

	if (timelines->by_id)
		return;
	g_autofree Timeline **known = g_new0(Timeline *, profile->dict->threads.count);
	timelines->by_id = idmap_new(timeline_free);
	timelines->tasks = idmap_new(timeline_free);
	timelines->by_tid = idmap_new((GDestroyNotify)g_ptr_array_unref);
	timelines->by_pid = idmap_new((GDestroyNotify)g_ptr_array_unref);
	timelines->by_parent = idmap_new((GDestroyNotify)g_ptr_array_unref);
	timelines->by_comm = idmap_new((GDestroyNotify)g_ptr_array_unref);
	add_samples(timelines, profile->samples, known);
	add_samples(timelines, profile->others, known);
}

static int by_end(const void *left, const void *right)
{
	return COMPARE(sample_end(*(const Sample *const *)left),
		       sample_end(*(const Sample *const *)right));
}

static guint first_ending_after(Timeline *timeline, int64_t time_ns)
{
	guint low = 0;

	if (!timeline->is_sorted)
		g_ptr_array_sort(timeline->samples, by_end);
	timeline->is_sorted = true;
	for (guint high = timeline->samples->len; low < high;) {
		guint middle = low + (high - low) / 2;
		if (sample_end(timeline->samples->pdata[middle]) <= time_ns)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static void add_overlap(const Sample *sample, Span span, GArray *overlaps)
{
	Sample part = *sample;

	if (sample_clip(&part, span) && part.weight)
		g_array_append_vals(overlaps, &(Overlap){ sample, (int64_t)part.weight }, 1);
}

static void add_overlaps(Timeline *timeline, Span span, GArray *overlaps)
{
	guint first = first_ending_after(timeline, span.start_ns);
	guint end = MIN(first_ending_after(timeline, span.end_ns) + 1, timeline->samples->len);

	for (guint i = MAX(first + MAX_OVERLAPS, end) - MAX_OVERLAPS; i < end; i++)
		add_overlap(timeline->samples->pdata[i], span, overlaps);
	for (guint i = 0; i < timeline->sums->len; i++)
		add_overlap(timeline->sums->pdata[i], span, overlaps);
}

static bool are_idle_from(const GArray *overlaps, guint first)
{
	while (first < overlaps->len &&
	       g_array_index(overlaps, Overlap, first).sample->flags & SAMPLE_IDLE)
		first++;
	return first == overlaps->len;
}

// Idle threads have a quota of their own, so that they cannot crowd out the one that works.
static void add_listed(GHashTable *lists, uint64_t key, Span span, GArray *overlaps)
{
	const GPtrArray *list = g_hash_table_lookup(lists, ID(key));

	for (guint i = 0, busy = 0, idle = 0; list && i < list->len && busy < MAX_THREADS; i++) {
		guint before = overlaps->len;
		add_overlaps(list->pdata[i], span, overlaps);
		if (!are_idle_from(overlaps, before))
			busy++;
		else if (overlaps->len > before && idle++ >= MAX_THREADS)
			g_array_set_size(overlaps, before);
	}
}

void timelines_of_peer(Timelines *timelines, SamplePeer peer, Span span, GArray *overlaps)
{
	prepare(timelines);
	Timeline *timeline = peer.id ? g_hash_table_lookup(timelines->by_id, ID(peer.id)) : NULL;

	if (timeline)
		add_overlaps(timeline, span, overlaps);
	else if (!peer.id && (peer.tid || peer.pid))
		add_listed(peer.tid ? timelines->by_tid : timelines->by_pid, peer.tid ?: peer.pid,
			   span, overlaps);
}

void timelines_of_tasks(Timelines *timelines, uint32_t pid, Span span, GArray *overlaps)
{
	prepare(timelines);
	Timeline *timeline = g_hash_table_lookup(timelines->tasks, ID(pid));
	guint first = timeline ? first_ending_after(timeline, span.start_ns) : 0;

	for (guint i = first; timeline && i < MIN(timeline->samples->len, first + MAX_TASK_SAMPLES);
	     i++)
		add_overlap(timeline->samples->pdata[i], span, overlaps);
}

void timelines_of_children(Timelines *timelines, const Thread *parent, Span span, GArray *overlaps)
{
	prepare(timelines);
	add_listed(timelines->by_parent, parent->id, span, overlaps);
}

void timelines_of_namesakes(Timelines *timelines, const Thread *thread, Span span, GArray *overlaps)
{
	prepare(timelines);
	add_listed(timelines->by_comm, thread->labels[LABEL_COMM], span, overlaps);
}

bool timelines_has_made(Timelines *timelines, const Thread *parent, uint64_t id)
{
	prepare(timelines);
	const Timeline *timeline = g_hash_table_lookup(timelines->by_id, ID(id));

	return timeline && timeline->thread->parent_id == parent->id;
}

const Sample *timelines_last_part(Timelines *timelines, const Sample *sample, bool is_open)
{
	if (!(sample->flags & SAMPLE_OPEN))
		return sample;
	prepare(timelines);
	Timeline *timeline = timeline_of(timelines,
					 dict_thread(timelines->profile->dict, sample->thread));

	for (guint i = first_ending_after(timeline, sample_end(sample));
	     i < timeline->samples->len && sample->flags & SAMPLE_OPEN; i++) {
		const Sample *next = timeline->samples->pdata[i];
		if (next->kind != SAMPLE_BLOCKED || !(next->flags & SAMPLE_CONTINUES) ||
		    (is_open && !(next->flags & SAMPLE_OPEN)))
			break;
		sample = next;
	}
	return sample;
}

const Sample *timelines_next_wait(Timelines *timelines, const Sample *sample, int64_t within_ns)
{
	prepare(timelines);
	Timeline *timeline = timeline_of(timelines,
					 dict_thread(timelines->profile->dict, sample->thread));

	for (guint i = first_ending_after(timeline, sample_end(sample)); i < timeline->samples->len;
	     i++) {
		const Sample *next = timeline->samples->pdata[i];
		if (next->time_ns > sample_end(sample) + within_ns)
			break;
		if (next->kind == SAMPLE_BLOCKED && next->flags & SAMPLE_SPAN)
			return next;
	}
	return NULL;
}
