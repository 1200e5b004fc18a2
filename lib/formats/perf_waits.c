#include "formats/perf_waits.h"

#include "base/text.h"

#include <string.h>

// If more than one wait in so many has no end, the rest would mislead.
#define TOLERANCE 20

typedef struct {
	Sample sample;
	int64_t woken_ns; // 0 until then
} Wait;

struct PerfWaits {
	Import *import;
	GHashTable *open; // ID(tid) to Wait
	GArray *done;	  // Sample
	uint64_t ended, unended;
};

PerfWaits *perf_waits_new(Import *import)
{
	return g_memdup2(&(PerfWaits){ import, idmap_new(g_free), array_new(Sample) },
			 sizeof(PerfWaits));
}

void perf_waits_free(PerfWaits *waits)
{
	g_hash_table_unref(waits->open);
	g_array_unref(waits->done);
	g_free(waits);
}

static void add_part(PerfWaits *waits, Sample *sample, int64_t end_ns)
{
	if (end_ns <= sample->time_ns)
		return;
	sample->weight = end_ns - sample->time_ns;
	g_array_append_val(waits->done, *sample);
	sample->time_ns = end_ns;
	sample->waited_ns += sample->weight;
	sample->flags |= SAMPLE_CONTINUES;
}

static void end_wait(PerfWaits *waits, Wait wait, int64_t end_ns)
{
	add_part(waits, &wait.sample, MIN(wait.woken_ns, end_ns));
	if (wait.woken_ns) {
		wait.sample.kind = SAMPLE_RUNNABLE;
		wait.sample.peer = (SamplePeer){};
	}
	add_part(waits, &wait.sample, end_ns);
}

void perf_waits_resume(PerfWaits *waits, uint32_t tid, int64_t time_ns)
{
	const Wait *wait = g_hash_table_lookup(waits->open, ID(tid));

	if (!wait)
		return;
	end_wait(waits, *wait, time_ns);
	waits->ended++;
	g_hash_table_remove(waits->open, ID(tid));
}

// The kernel prints KEY=TID, and libtraceevent's plugin NAME:TID [PRIORITY].
static uint32_t find_tid(const char *fields, const char *key)
{
	const char *at = g_strrstr(fields, key);
	if (at)
		return g_ascii_strtoull(at + strlen(key), NULL, 10);

	at = g_strrstr(fields, " [");
	while (at && at > fields && g_ascii_isdigit(at[-1]))
		at--;
	return at ? g_ascii_strtoull(at, NULL, 10) : 0;
}

// The rest of the name of the kernel's outermost function with that prefix, or NULL.
static const char *find_in_kernel(const Dict *dict, uint32_t stack, const char *prefix)
{
	const char *found = NULL;

	for (; stack; stack = dict_stack(dict, stack)->parent) {
		const Frame *frame = dict_frame(dict, dict_stack(dict, stack)->frame);
		const char *name = dict_string(dict, frame->function);
		if (frame->flags & FRAME_KERNEL && g_str_has_prefix(name, prefix))
			found = name + strlen(prefix);
	}
	return found;
}

static void see_switch(PerfWaits *waits, const Sample *sample, uint32_t tid, const char *fields)
{
	Dict *dict = waits->import->profile->dict;
	const char *arrow = strstr(fields, " ==> "), *state = arrow;

	if (!arrow)
		return;
	perf_waits_resume(waits, find_tid(arrow, " next_pid="), sample->time_ns);
	while (state > fields && !strchr("= ", state[-1]))
		state--;
	if (!tid || strchr("XZ", *state)) // An idle CPU, or a thread that has ended.
		return;

	Wait wait = { *sample };
	wait.sample.kind = *state == 'R' ? SAMPLE_RUNNABLE : SAMPLE_BLOCKED;
	wait.sample.metric = 0;
	wait.sample.flags |= SAMPLE_SPAN | (*state == 'D' ? SAMPLE_UNINTERRUPTIBLE : 0);
	wait.sample.syscall = dict_add_string(dict,
					      find_in_kernel(dict, sample->stack, "__x64_sys_"));
	g_hash_table_insert(waits->open, ID(tid), g_memdup2(&wait, sizeof(wait)));
}

// An interrupt borrows whichever thread was running, which is then not the waker.
static void see_waking(PerfWaits *waits, const Sample *sample, const char *fields)
{
	const Dict *dict = waits->import->profile->dict;
	const Thread *waker = dict_thread(dict, sample->thread);
	Wait *wait = g_hash_table_lookup(waits->open, ID(find_tid(fields, " pid=")));

	if (!wait || wait->woken_ns || wait->sample.kind != SAMPLE_BLOCKED)
		return;
	wait->woken_ns = sample->time_ns;
	if (!waker->tid || find_in_kernel(dict, sample->stack, "asm_sysvec_") ||
	    find_in_kernel(dict, sample->stack, "asm_common_interrupt"))
		wait->sample.flags |= SAMPLE_BY_INTERRUPT;
	else if (!(sample->flags & SAMPLE_STACKLESS))
		wait->sample.peer = (SamplePeer){ waker->id, waker->pid, waker->tid,
						  waker->labels[LABEL_COMM], sample->stack };
}

void perf_waits_see(PerfWaits *waits, const Sample *sample, const char *event, const char *fields)
{
	uint32_t tid = dict_thread(waits->import->profile->dict, sample->thread)->tid;
	bool is_switch = g_str_has_prefix(event, "sched:sched_switch");

	if (is_switch) {
		waits->unended += g_hash_table_remove(waits->open, ID(tid));
		see_switch(waits, sample, tid, fields);
	} else if (g_str_has_prefix(event, "sched:sched_wak")) {
		see_waking(waits, sample, fields);
	}
}

static void end_open_waits(PerfWaits *waits)
{
	const Profile *profile = waits->import->profile;

	for (uint32_t i = 1; i < profile->dict->threads.count; i++) {
		void *tid = ID(dict_thread(profile->dict, i)->tid);
		Wait *wait = g_hash_table_lookup(waits->open, tid);
		if (!wait)
			continue;
		wait->sample.flags |= SAMPLE_OPEN;
		end_wait(waits, *wait, profile->window.end_ns);
		g_hash_table_remove(waits->open, tid);
	}
}

// They go first, so that a wait comes before the sample of the switch that began it.
static bool add_waits(PerfWaits *waits, GError **err)
{
	Import *import = waits->import;
	g_autoptr(GArray) others = import->profile->samples;

	import->profile->samples = array_new(Sample);
	for (int metric = METRIC_RUNNABLE; metric <= METRIC_BLOCKED; metric++)
		if (!import_metric(
			    import,
			    (MetricInfo[]){ metric_info(metric_names[metric], UNIT_NANOSECONDS) },
			    err))
			return false;
	array_each(const Sample, sample, waits->done)
		if (!import_sample(import, *sample, err))
			return false;
	g_array_append_vals(import->profile->samples, others->data, others->len);
	return true;
}

bool perf_waits_finish(PerfWaits *waits, bool *has_waits, GError **err)
{
	Profile *profile = waits->import->profile;

	*has_waits = waits->ended && waits->unended <= waits->ended / TOLERANCE;
	if (waits->unended)
		profile_note(
			profile,
			"The ends of %s waits are missing, so %s; use perf record -a, or --switch-events and then perf script --show-switch-events.",
			text_count(waits->unended).s,
			*has_waits ? "they are left out" : "no waits are shown");
	if (!*has_waits)
		return true;
	profile_note(
		profile,
		"Where perf recorded no sched:sched_waking, the wait for a CPU after a sleep counts as blocked.");
	end_open_waits(waits);
	return add_waits(waits, err);
}
