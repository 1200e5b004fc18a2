#include "fleet/uploads.h"

// What is being made: one service's samples of one metric.
typedef struct {
	const UploadPlan *plan;
	Profile *profile;
	GPtrArray *uploads;
	Metric metric;
	const Service *member;
	int parts; // made so far
} Job;

static void upload_free(void *item)
{
	Upload *upload = item;

	g_free(upload->id);
	g_bytes_unref(upload->body);
	g_free(upload);
}

static void add_label(GPtrArray *labels, const char *name, const char *value)
{
	if (!*value)
		return;
	g_ptr_array_add(labels, g_strdup(name));
	g_ptr_array_add(labels, g_strdup(value));
}

static GPtrArray *make_labels(const Job *job)
{
	GPtrArray *labels = g_ptr_array_new_with_free_func(g_free);
	char **more = (char **)job->plan->labels->pdata;

	for (int i = 0; i < SERVICE_LABELS; i++)
		add_label(labels, label_names[service_labels[i]], job->member->values[i]);
	for (guint i = 0; i < job->plan->labels->len; i += 2)
		add_label(labels, more[i], more[i + 1]);
	return labels;
}

// Version 8 is for UUIDs of one's own making.
static char *make_id(const Job *job)
{
	g_autofree char *name = g_strdup_printf("%s %s %d %s", job->plan->seed,
						metric_names[job->metric], job->parts,
						job->member->selector);
	g_autofree char *hex = g_compute_checksum_for_string(G_CHECKSUM_SHA256, name, -1);

	return g_strdup_printf("%.8s-%.4s-8%.3s-a%.3s-%.12s", hex, hex + 8, hex + 12, hex + 15,
			       hex + 18);
}

static bool add_if_it_fits(Job *job, const Sample *samples, size_t count, bool anyway)
{
	const UploadFormat *format = job->plan->format;
	g_autoptr(GArray) part = g_array_append_vals(array_new(Sample), samples, count);
	g_autoptr(GPtrArray) labels = make_labels(job);
	Upload *upload = g_memdup2(&(Upload){ make_id(job) }, sizeof(Upload));
	Profile view = *job->profile;

	view.samples = part;
	format->encode(&(UploadPart){ &view, job->metric, labels, job->parts }, upload);
	if (upload->plain_bytes > format->max_bytes && !anyway)
		return upload_free(upload), false;
	g_ptr_array_add(job->uploads, upload);
	job->parts++;
	return true;
}

// The server would cut off the leaf end, which is the one that matters.
static uint32_t shorten(Dict *dict, uint32_t stack, guint depth)
{
	g_autoptr(GArray) frames = array_new(uint32_t);

	dict_stack_frames(dict, stack, frames);
	if (frames->len <= depth)
		return stack;
	stack = dict_add_marker(dict, 0, MARKER_TRUNCATED, 0);
	for (guint i = frames->len - (depth - 1); i < frames->len; i++)
		stack = intern_add(&dict->stacks,
				   &(Stack){ stack, g_array_index(frames, uint32_t, i) });
	return stack;
}

// With very long names, one stack alone can be too large.
static void add_one_stack(Job *job, Sample *samples, size_t count)
{
	for (guint depth = job->plan->format->max_depth / 2;
	     !add_if_it_fits(job, samples, count, depth < 2); depth /= 2) {
		uint32_t stack = shorten(job->profile->dict, samples->stack, depth);
		for (size_t i = 0; i < count; i++)
			samples[i].stack = stack;
	}
}

// Equal ones become one sample in the upload.
static int by_stack(const void *first, const void *second)
{
	const Sample *a = first, *b = second;

	return COMPARE(a->stack, b->stack)	       ?:
		       COMPARE(a->syscall, b->syscall) ?:
		       COMPARE(a->kind, b->kind)       ?:
							 COMPARE(a->flags, b->flags);
}

// starts has the index of each stack's first sample, and then that of the next stack's.
static void add_stacks(Job *job, Sample *samples, const guint *starts, guint stacks)
{
	guint count = starts[stacks] - starts[0];

	if (stacks == 1) {
		add_one_stack(job, samples + starts[0], count);
	} else if (stacks > job->plan->format->max_stacks ||
		   !add_if_it_fits(job, samples + starts[0], count, false)) {
		add_stacks(job, samples, starts, stacks / 2);
		add_stacks(job, samples, starts + stacks / 2, stacks - stacks / 2);
	}
}

static void add_service(Job *job, GArray *samples)
{
	g_autoptr(GArray) starts = array_new(guint);
	Sample *all = (Sample *)samples->data;

	g_array_sort(samples, by_stack);
	for (guint i = 0; i <= samples->len; i++)
		if (!i || i == samples->len || by_stack(&all[i - 1], &all[i]))
			g_array_append_val(starts, i);
	add_stacks(job, all, (guint *)starts->data, starts->len - 1);
}

// Each label that a sample keeps multiplies the server's series.
static Sample reduce(const Job *job, const Sample *sample)
{
	return (Sample){ .weight = sample->weight,
			 .stack = shorten(job->profile->dict, sample->stack,
					  job->plan->format->max_depth),
			 .syscall = job->metric == METRIC_SYSCALL ? sample->syscall : 0,
			 .kind = sample->kind,
			 .flags = sample->flags & (SAMPLE_SOFTIRQ | SAMPLE_IDLE) };
}

static void add_metric(Job *job, Service *const *members)
{
	g_autoptr(GHashTable) groups = idmap_new((GDestroyNotify)g_array_unref);
	g_autoptr(GList) services = services_members(job->plan->services);

	array_each(const Sample, sample, job->profile->samples) {
		if (!metric_counts(job->metric, sample))
			continue;
		GArray *group = g_hash_table_lookup(groups, members[sample->thread]);
		if (!group)
			g_hash_table_insert(groups, members[sample->thread],
					    group = array_new(Sample));
		Sample reduced = reduce(job, sample);
		g_array_append_val(group, reduced);
	}
	for (GList *at = services; at; at = at->next) {
		job->member = at->data;
		job->parts = 0;
		if (g_hash_table_contains(groups, at->data))
			add_service(job, g_hash_table_lookup(groups, at->data));
	}
}

// Each thread's service. One that has nothing to send takes no place.
static Service **find_members(const Profile *profile, const UploadPlan *plan)
{
	Service **members = g_new0(Service *, profile->dict->threads.count);
	g_autofree bool *sends = g_new0(bool, profile->dict->threads.count);
	g_autoptr(GList) threads = threads_by_time_run(profile);

	array_each(const Sample, sample, profile->samples)
		for (int metric = 0; metric < METRIC_COUNT; metric++)
			sends[sample->thread] |= plan->metrics[metric] &&
						 metric_counts(metric, sample);
	for (GList *at = threads; at; at = at->next) {
		uint32_t thread = GPOINTER_TO_SIZE(at->data);
		if (sends[thread])
			members[thread] = services_join_thread(plan->services, profile->dict,
							       thread, plan->now_ns);
	}
	return members;
}

GPtrArray *uploads_make(Profile *profile, const UploadPlan *plan)
{
	g_autofree Service **members = find_members(profile, plan);
	Job job = { plan, profile, g_ptr_array_new_with_free_func(upload_free) };

	for (job.metric = 0; job.metric < METRIC_COUNT; job.metric++)
		if (plan->metrics[job.metric])
			add_metric(&job, members);
	return job.uploads;
}
