#include "model/profile.h"

#include "base/clock.h"
#include "model/job.h"

#include <math.h>

G_STATIC_ASSERT((int)SAMPLE_BLOCKED == (int)STATE_BLOCKED);

#define MAX_NOTES 64
// Calls are about so many times as large as a sample.
#define ROWS_PER_CALLS 3

const LossCause loss_causes[LOSS_COUNT] = {
	{ "ring_full", "events did not fit the kernel's buffer",
	  "raise --buffer-mb or lower --frequency" },
	{ "over_budget", "stacks were skipped to protect the host", "raise --budget" },
	{ "no_storage", "threads could not be tracked at first", "the kernel was short of memory" },
	{ "missed_switch", "scheduler events were missed",
	  "their time is counted in the state before" },
	{ "syscall_table_full", "syscalls were not counted", "raise --syscall-entries" },
	{ "mapping_events", "notices of newly mapped code were lost",
	  "some stacks may be truncated; raise --buffer-mb" },
	{ "nested_hook", "hooks were skipped because they interrupted themselves",
	  "the kernel allows no more" },
	{ "store_failed", "samples could not be stored",
	  "see the daemon's log and free some space" },
	{ "sweep_failed", "readings of all threads' totals failed",
	  "the next one made up for them; raise the limit on open files" },
	{ "task_moved", "stacks of tasks changed while they were read",
	  "those tasks were about to run anyway" },
	{ "other", "events were lost for a cause that a later release names", "upgrade dwell" },
};

const char *const state_names[STATE_COUNT] = { "running", "runnable", "blocked" };

Profile *profile_new(void)
{
	Profile profile = {
		.dict = dict_new(),
		.samples = array_new(Sample),
		.accounts = array_new(Account),
		.exits = array_new(Exit),
		.calls = array_new(Calls),
		.counted = array_new(Span),
		.runs = array_new(StoredRun),
		.notes = g_ptr_array_new_with_free_func(g_free),
		.metrics = array_new(MetricInfo),
		.cpus = array_new(CpuPlace),
		.gaps = array_new(Span),
		.others = array_new(Sample),
		.spawn_stacks = idmap_new(NULL),
		.job = job_new(),
	};
	return g_memdup2(&profile, sizeof(profile));
}

void profile_free(Profile *profile)
{
	dict_unref(profile->dict);
	g_array_unref(profile->samples);
	g_array_unref(profile->accounts);
	g_array_unref(profile->exits);
	g_array_unref(profile->calls);
	g_array_unref(profile->counted);
	g_array_unref(profile->runs);
	g_ptr_array_unref(profile->notes);
	g_array_unref(profile->metrics);
	g_array_unref(profile->cpus);
	g_array_unref(profile->gaps);
	g_array_unref(profile->others);
	g_hash_table_unref(profile->spawn_stacks);
	job_free(profile->job);
	g_free(profile);
}

size_t profile_rows(const Profile *profile)
{
	return profile->samples->len + profile->accounts->len + profile->runs->len +
	       profile->exits->len + profile->counted->len + ROWS_PER_CALLS * profile->calls->len;
}

void profile_note(Profile *profile, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	g_autofree char *text = g_strdup_vprintf(format, args);
	va_end(args);
	g_autofree char *note = g_utf8_make_valid(text, -1);
	if (profile->notes->len < MAX_NOTES &&
	    !g_ptr_array_find_with_equal_func(profile->notes, note, g_str_equal, NULL))
		g_ptr_array_add(profile->notes, g_steal_pointer(&note));
}

void spans_add(GArray *spans, Span span)
{
	Span *last = spans->len ? &g_array_index(spans, Span, spans->len - 1) : NULL;

	if (!span_length(span))
		return;
	if (last && span.start_ns >= last->start_ns && span.start_ns <= last->end_ns)
		last->end_ns = MAX(last->end_ns, span.end_ns);
	else
		g_array_append_val(spans, span);
}

static int by_start(const void *a, const void *b)
{
	return COMPARE(((const Span *)a)->start_ns, ((const Span *)b)->start_ns);
}

void spans_sort(GArray *spans)
{
	g_array_sort(spans, by_start);
}

void spans_find_gaps(GArray *covered, Span window, GArray *gaps)
{
	int64_t reached = window.start_ns;

	spans_sort(covered);
	array_each(const Span, span, covered) {
		spans_add(gaps, span_clip((Span){ reached, span->start_ns }, window));
		reached = MAX(reached, span->end_ns);
	}
	spans_add(gaps, (Span){ reached, window.end_ns });
}

int64_t spans_length(const GArray *spans)
{
	int64_t length = 0;

	array_each(const Span, span, spans)
		length += span_length(*span);
	return length;
}

double sample_variance(const Sample *sample)
{
	if (sample->kind == SAMPLE_EXTRA && !(sample->flags & SAMPLE_LOST))
		return (double)sample->weight * (double)sample->weight /
		       MAX(sample_count(sample), 1);
	if (sample_state(sample) == STATE_COUNT || sample->flags & (SAMPLE_SPAN | SAMPLE_LOST))
		return 0;
	double deviation = sample->flags & SAMPLE_SUM ? (double)sample->noise_us * MICROSECOND :
							(double)sample->weight;
	return deviation * deviation;
}

// The share of total that falls before time_ns, if it is spread evenly over span.
static uint64_t share_before(uint64_t total, Span span, int64_t time_ns)
{
	return (unsigned __int128)total * (time_ns - span.start_ns) / (span.end_ns - span.start_ns);
}

static uint64_t share_of(uint64_t total, Span whole, Span part)
{
	return share_before(total, whole, part.end_ns) - share_before(total, whole, part.start_ns);
}

static bool sum_clip(Sample *sample, Span window)
{
	Span whole = { sample->time_ns, sample_end(sample) }, part = span_clip(whole, window);

	if (!span_length(part))
		return false;
	sample->weight = share_of(sample->weight, whole, part);
	sample->count = share_of(sample->count, whole, part);
	sample->noise_us = (uint32_t)(sample->noise_us *
				      sqrt((double)span_length(part) / (double)span_length(whole)));
	sample->age_ms -= MIN(sample->age_ms, (whole.end_ns - part.end_ns) / MILLISECOND);
	sample->time_ns = part.start_ns;
	sample->waited_ns = span_length(part);
	return sample->weight;
}

bool sample_clip(Sample *sample, Span window)
{
	if (sample->flags & SAMPLE_SUM)
		return sum_clip(sample, window);
	if (!(sample->flags & SAMPLE_SPAN))
		return span_holds(window, sample->time_ns);

	Span whole = { sample->time_ns, sample_end(sample) }, part = span_clip(whole, window);
	if (part.start_ns > whole.start_ns)
		sample->flags |= SAMPLE_CONTINUES;
	if (part.end_ns < whole.end_ns)
		sample->flags |= SAMPLE_OPEN;
	sample->waited_ns += part.start_ns - whole.start_ns;
	sample->time_ns = part.start_ns;
	sample->weight = span_length(part);
	return sample->weight;
}

bool account_clip(Account *account, Span window)
{
	Span whole = account->span, part = span_clip(whole, window);

	if (!span_length(part))
		return false;
	if (span_length(part) == span_length(whole))
		return true;
	for (int state = 0; state < STATE_COUNT; state++)
		account->ns[state] = share_of(account->ns[state], whole, part);
	account->span = part;
	return true;
}

bool run_clip(StoredRun *stored, Span window)
{
	Run *run = &stored->run;
	Span shared = span_clip(stored->span, window);

	if (run->flags & RUN_SUM)
		return span_length(shared) &&
		       (run->count = share_of(run->count, stored->span, shared));
	Span whole = { run->start_ns, run->start_ns + (int64_t)run->ns[AGGRESSIVE] };
	Span part = span_clip(whole, window);
	Span seen = span_clip(
		(Span){ run->start_ns, run->start_ns + (int64_t)run->ns[CONSERVATIVE] }, window);
	run->flags |= part.end_ns < whole.end_ns ? RUN_CUT : 0;
	run->flags |= part.start_ns > whole.start_ns ? RUN_AT_START : 0;
	*run = (Run){ part.start_ns, { span_length(seen), span_length(part) },
		      run->thread,   1,
		      run->flags,    run->stack };
	return span_length(part) || span_holds(window, whole.start_ns);
}

void profile_inherit(Profile *profile, const Profile *other)
{
	array_each(const MetricInfo, info, other->metrics) {
		g_autoptr(GError) error = NULL;
		if (!profile_add_metric(profile, info, &error))
			profile_note(profile, "Parts of this window disagree: %s.", error->message);
	}
	if (!profile->cpus->len)
		g_array_append_vals(profile->cpus, other->cpus->data, other->cpus->len);
}
