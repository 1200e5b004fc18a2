// What each thread was doing in the last seconds.
#include "judge/judging.h"

#include "base/clock.h"

#define KEPT_NS (5 * SECOND)
// Samples say little about a shorter time.
#define MIN_SPAN_NS (100 * MILLISECOND)
// The latest ones speak for a long wait.
#define MAX_ACTIVITIES 256
#define BRIEF_SHARE 0.1
// An event loop that rests for more of a wait has put the request aside.
#define MAX_PEER_REST 0.1

static Act act_by_form(const Wait *wait)
{
	switch (wait->form) {
	case FORM_STOPPED:
	case FORM_KERNEL:
	case FORM_OUTPUT:
	case FORM_LOCK:
	case FORM_PAUSED:
	case FORM_UPSTREAM:
		return ACT_WORK;
	case FORM_LISTEN:
		return wait_is_for_one_client(wait) && !wait_has(wait, WAITED_IN_EPOLL) ?
			       ACT_SESSION :
			       ACT_LISTEN;
	case FORM_PARKED:
		return ACT_LISTEN;
	case FORM_SLEEP:
	case FORM_CHILD:
	case FORM_FUTURE:
		return ACT_SLEEP;
	case FORM_ASK:
		return wait_has_asked(wait) || !wait_has(wait, WAITED_IN_EPOLL) ? ACT_SLEEP :
										  ACT_LISTEN;
	default:
		return wait->is_in_request && wait_has(wait, WAITED_ONLY_THREAD) ? ACT_WORK :
										   ACT_REST;
	}
}

static Activity activity_of(uint64_t thread, const Sample *sample, Act act)
{
	return (Activity){
		thread, { sample->time_ns, sample_end(sample) }, sample->weight, .act = act
	};
}

static int by_thread_and_end(const void *left, const void *right)
{
	const Activity *a = left, *b = right;
	return COMPARE(a->thread, b->thread) ?: COMPARE(a->span.end_ns, b->span.end_ns);
}

void activities_add(Judge *judge)
{
	array_each(const Sample, sample, judge->chunk->samples) {
		if (sample->kind != SAMPLE_CPU && sample->kind != SAMPLE_RUNNABLE)
			continue;
		const Thread *thread = dict_thread(judge->chunk->dict, sample->thread);
		g_array_append_vals(judge->activities,
				    (Activity[]){ activity_of(thread->id, sample, ACT_RUN) }, 1);
		idmap_add(judge->ran, thread->pid, sample->weight);
	}
	array_each(Wait, wait, judge->waits) {
		Activity activity = activity_of(wait->thread.id, wait->sample, act_by_form(wait));
		activity.site_key = wait->site_key;
		activity.wait = wait;
		activity.has_timed_out = wait->sample->flags & SAMPLE_BY_INTERRUPT;
		g_array_append_val(judge->activities, activity);
	}
	g_array_sort(judge->activities, by_thread_and_end);
}

void activities_revise(Judge *judge)
{
	array_each(Activity, activity, judge->activities) {
		const Wait *wait = activity->wait;
		if (wait && reason_is_delay(wait->sample->reason))
			activity->act = ACT_WORK;
		else if (wait && wait->sample->reason && wait->form == FORM_FUTEX &&
			 wait->is_in_request)
			activity->act = ACT_LONG_POLL;
	}
}

void activities_age(Judge *judge)
{
	int64_t oldest_ns = judge->chunk->window.end_ns - KEPT_NS;
	guint kept = 0;

	array_each(Activity, activity, judge->activities) {
		activity->wait = NULL;
		if (activity->span.end_ns >= oldest_ns)
			g_array_index(judge->activities, Activity, kept++) = *activity;
	}
	g_array_set_size(judge->activities, kept);
}

// The index after the thread's last one that began before then.
static guint end_of(const GArray *activities, uint64_t thread, int64_t time_ns)
{
	const Activity key = { thread, { .end_ns = time_ns } }, *all = (Activity *)activities->data;
	guint low = 0;

	for (guint high = activities->len; low < high;) {
		guint middle = low + (high - low) / 2;
		if (by_thread_and_end(&all[middle], &key) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	while (low < activities->len && all[low].thread == thread &&
	       all[low].span.start_ns < time_ns)
		low++;
	return low;
}

Doings activities_during(const Judge *judge, uint64_t thread, const Wait *wait)
{
	const Activity *all = (const Activity *)judge->activities->data;
	Span span = wait_span(wait);
	guint end = end_of(judge->activities, thread, span.end_ns);
	Doings doings = {};

	span.start_ns = MAX(MIN(span.start_ns, span.end_ns - MIN_SPAN_NS),
			    judge->chunk->window.start_ns - KEPT_NS);
	for (guint i = end;
	     i-- > 0 && all[i].thread == thread && all[i].span.end_ns >= span.start_ns;) {
		if (end - i > MAX_ACTIVITIES) {
			span.start_ns = all[i].span.end_ns;
			break;
		}
		doings.shares[all[i].site_key == wait->site_key ? ACT_SAME_SITE : all[i].act] +=
			(double)(span_length(all[i].span) ?
					 span_length(span_clip(all[i].span, span)) :
					 (int64_t)all[i].weight);
	}
	for (Act act = 0; act < ACTS; act++)
		doings.shares[act] /= (double)MAX(span_length(span), 1);
	return doings;
}

bool doings_are_busy(const Doings *doings)
{
	const double *did = doings->shares;

	return most(did[ACT_WORK], 1) || (most(did[ACT_WORK] + did[ACT_RUN], 1) &&
					  did[ACT_LISTEN] + did[ACT_SESSION] < MAX_PEER_REST);
}

// A wake-up is dated when it reaches the sleeper's CPU, by when the waker can be in its next wait.
static bool began_at_wake_up(const Activity *activity, int64_t woken_ns, double brief_ns)
{
	return (double)(woken_ns - activity->span.start_ns) <
	       MIN(brief_ns, (double)(activity->span.end_ns - woken_ns));
}

const Activity *activities_last_wait(const Judge *judge, uint64_t thread, const Wait *wait)
{
	const Activity *all = (const Activity *)judge->activities->data;
	guint end = end_of(judge->activities, thread, wait->evidence->end_ns);
	double brief_ns = BRIEF_SHARE * (double)MIN(span_length(wait_span(wait)), SECOND);

	for (guint i = end; i-- > 0 && all[i].thread == thread && end - i <= MAX_ACTIVITIES;)
		if (all[i].site_key &&
		    !began_at_wake_up(&all[i], wait->evidence->end_ns, brief_ns) &&
		    (all[i].site_key == wait->site_key ||
		     (double)span_length(all[i].span) > brief_ns))
			return &all[i];
	return NULL;
}

const Activity *activities_within(const Judge *judge, uint64_t thread, const Wait *wait,
				  guint *count)
{
	const Activity *all = (const Activity *)judge->activities->data;
	guint end = end_of(judge->activities, thread, wait->evidence->end_ns), first = end;

	while (first && all[first - 1].thread == thread && end - first < MAX_ACTIVITIES &&
	       all[first - 1].span.end_ns >= wait->evidence->start_ns)
		first--;
	*count = end - first;
	return all + first;
}
