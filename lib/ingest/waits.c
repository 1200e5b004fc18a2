// Waits become samples, whether the resume hook reports them, the sweep, or both.
#include "ingest/private.h"

static Sample wait_sample(Ingest *ingest, TrackedThread *tracked, const struct event *event,
			  const UnwoundStack *unwound)
{
	Sample sample = ingest_sample(ingest, tracked, event, unwound);

	sample.threshold_us = event->threshold_ns / MICROSECOND;
	sample.flags |= event->flags & EVENT_AT_LEAST ? SAMPLE_AT_LEAST : 0;
	sample.flags |= event->flags & EVENT_UNINTERRUPTIBLE ? SAMPLE_UNINTERRUPTIBLE : 0;
	return sample;
}

// One wait, as it is being emitted.
typedef struct {
	const struct event *event;
	const WaitTarget *target; // or NULL
	Sample sample;
} WaitParts;

static void add_evidence(Ingest *ingest, const WaitParts *wait)
{
	const struct event *event = wait->event;
	WaitEvidence evidence = { .sample = ingest->batch->profile->samples->len,
				  .was_idle = event->flags & EVENT_IDLE_SITE,
				  .has_facts = wait->target,
				  .site = event->site,
				  .start_ns = (int64_t)event->wait.start_ns,
				  .end_ns = (int64_t)(event->wait.wake_ns ?: event->head.time_ns) };

	if (wait->target) {
		evidence.facts = wait->target->facts;
		evidence.memory = wait->target->memory;
	}
	g_array_append_val(ingest->batch->waits, evidence);
}

static void emit(Ingest *ingest, WaitParts *wait, SampleKind kind, int64_t time_ns, int64_t weight)
{
	const struct event *event = wait->event;
	Profile *profile = ingest->batch->profile;
	Sample *sample = &wait->sample;

	if (weight <= 0)
		return;
	sample->kind = kind;
	sample->time_ns = time_ns;
	sample->weight = weight;
	sample->waited_ns = sample->flags & SAMPLE_SPAN ?
				    time_ns - coarse_ns(ingest, event->wait.start_ns) :
				    0;
	if (kind == SAMPLE_BLOCKED)
		add_evidence(ingest, wait);
	Sample part = *sample;
	peer_describe(ingest, event, &part);
	wait_target_describe(wait->target, profile->dict, &part);
	g_array_append_val(profile->samples, part);
	sample->flags |= SAMPLE_CONTINUES;
	sample->kept = 0;
}

// Emits the wait up to end_ns, less what has been emitted of it before.
static void emit_exact(Ingest *ingest, TrackedThread *tracked, const struct event *event,
		       const UnwoundStack *unwound, uint64_t until_ns, uint32_t flags)
{
	int64_t began_ns = coarse_ns(ingest, event->wait.start_ns),
		end_ns = coarse_ns(ingest, until_ns);
	int64_t start_ns = MAX(began_ns, tracked->covered_ns);
	if (start_ns >= end_ns)
		return;

	int64_t wake_ns = event->wait.wake_ns ?
				  CLAMP(coarse_ns(ingest, event->wait.wake_ns), start_ns, end_ns) :
				  end_ns;
	Sample sample = wait_sample(ingest, tracked, event, unwound);
	sample.flags |= SAMPLE_SPAN | flags;
	if (flags & SAMPLE_OPEN && sample.syscall && !(unwound->flags & SAMPLE_STACKLESS)) {
		sample.object = unwound->object;
		sample.flags |= SAMPLE_HAS_OBJECT;
	}
	sample.flags |= start_ns > began_ns ? SAMPLE_CONTINUES : 0;
	WaitParts parts = { event, unwound->target, sample };
	emit(ingest, &parts, SAMPLE_BLOCKED, start_ns, wake_ns - start_ns);
	emit(ingest, &parts, SAMPLE_RUNNABLE, wake_ns, end_ns - wake_ns);
	tracked->covered_ns = end_ns;
}

// The weight is shared between the two states as the wait itself was.
static void emit_sampled(Ingest *ingest, TrackedThread *tracked, const struct event *event,
			 const UnwoundStack *unwound)
{
	const struct wait *wait = &event->wait;
	Span whole = { (int64_t)wait->start_ns, (int64_t)wait->end_ns };
	int64_t wake_ns = CLAMP((int64_t)wait->wake_ns, whole.start_ns, whole.end_ns);
	int64_t weight = coarse_ns(ingest, event->weight_ns);
	__int128 share = (__int128)weight * (wake_ns - whole.start_ns) / MAX(span_length(whole), 1);
	int64_t blocked = coarse_amount_ns(ingest, (uint64_t)share, wait->start_ns);
	WaitParts parts = { event, unwound->target, wait_sample(ingest, tracked, event, unwound) };

	emit(ingest, &parts, SAMPLE_BLOCKED, coarse_ns(ingest, whole.start_ns), blocked);
	emit(ingest, &parts, SAMPLE_RUNNABLE, coarse_ns(ingest, wake_ns), weight - blocked);
}

void wait_flush(Ingest *ingest, TrackedThread *tracked)
{
	const OpenWait *open = &tracked->open;

	if (open->unwound && open->seen_ns && !(open->event.flags & EVENT_RESUMED))
		emit_exact(ingest, tracked, &open->event, open->unwound, open->seen_ns,
			   SAMPLE_OPEN);
}

// For a wait whose end we missed, what the sweeps saw is all there is.
static void close_open_wait(Ingest *ingest, TrackedThread *tracked)
{
	tracked->open.event.flags &= ~EVENT_RESUMED;
	wait_flush(ingest, tracked);
	g_clear_pointer(&tracked->open.unwound, unwound_free);
	tracked->open.seen_ns = 0;
}

static bool is_open(const TrackedThread *tracked, const struct event *event)
{
	return tracked->open.unwound && tracked->open.event.wait.seq == event->wait.seq;
}

// A tick often comes as the thread resumes, and so before the wait's own record. It then is the
// first to show which calls are new, though they began before the wait.
static void take_news(Ingest *ingest, const TrackedThread *tracked, Sample *wait)
{
	if (tracked->news.batch != ingest->batch->number || wait->flags & SAMPLE_CONTINUES)
		return;
	Sample *tick = &g_array_index(ingest->batch->profile->samples, Sample, tracked->news.index);
	if (tick->time_ns <= wait->time_ns || !tick->kept)
		return;
	// Both are of one stack, whose outer parts have the lower numbers.
	wait->kept = wait->kept ? MIN(wait->kept, tick->kept) : tick->kept;
	tick->kept = 0;
}

// If the kernel skips the resume hook, the end is reported at the next switch. A thread that was
// woken to die has no user stack by then.
static bool is_worse(const UnwoundStack *at_end, const UnwoundStack *swept)
{
	return swept->user && !(swept->flags & SAMPLE_INCOMPLETE) &&
	       (!at_end->user || at_end->flags & SAMPLE_INCOMPLETE);
}

// The end of a wait knows better what that was for.
static UnwoundStack *take_open_stack(OpenWait *open, const struct event *event)
{
	if (event_stack(event) && event->flags & EVENT_WAITED) {
		g_free(open->unwound->target);
		open->unwound->target = wait_target_new(&event_stack(event)->waited);
	}
	return g_steal_pointer(&open->unwound);
}

// The lock was not released if a wait for it timed out, as Java's do each second, or if a signal
// ended it, as one does a deadlock. It is then still with the holder that the sweep saw.
static void keep_holder(Sample *sample, uint32_t holder, uint64_t lock)
{
	sample->peer = (SamplePeer){ .tid = holder };
	sample->object = lock;
	sample->flags |= SAMPLE_OWN_PEER | (lock ? SAMPLE_HAS_OBJECT : 0);
}

void wait_ended(Ingest *ingest, TrackedThread *tracked, const struct event *event)
{
	OpenWait *open = &tracked->open;
	g_autoptr(UnwoundStack) unwound = NULL;
	bool was_open = is_open(tracked, event), was_swept = was_open && open->seen_ns;
	bool is_cut_short = was_swept && event->flags & (EVENT_BY_INTERRUPT | EVENT_SIGNALLED);
	uint32_t holder = is_cut_short ? open->event.mutex_owner : 0;
	uint64_t lock = holder ? open->unwound->object : 0;

	// The parts of one wait keep one stack, unless the later one is better. Otherwise the
	// resume hook's is preferred: the kernel leaves its scheduling functions out of the
	// sweep's.
	bool has_parts = tracked->covered_ns > (int64_t)event->wait.start_ns;
	if (is_open(tracked, event) &&
	    (!event_stack(event) || (has_parts && !(open->unwound->flags & SAMPLE_INCOMPLETE))))
		unwound = take_open_stack(open, event);
	else
		unwound = ingest_unwind(ingest, event);
	if (was_swept && open->unwound && is_worse(unwound, open->unwound)) {
		unwound_free(unwound);
		unwound = take_open_stack(open, event);
	}
	// The earlier stack has taken the watermark with it.
	if (is_open(tracked, event) && open->unwound->watermark.sp > unwound->watermark.sp)
		unwound->watermark = open->unwound->watermark;
	if (was_open)
		open->seen_ns = 0;
	if (open->event.wait.seq <= event->wait.seq)
		close_open_wait(ingest, tracked);

	GArray *samples = ingest->batch->profile->samples;
	guint first = samples->len;
	if (was_swept || event->flags & EVENT_EXACT)
		emit_exact(ingest, tracked, event, unwound, event->wait.end_ns, 0);
	else
		emit_sampled(ingest, tracked, event, unwound);
	if (first == samples->len)
		return;
	Sample *sample = &g_array_index(samples, Sample, first);
	if (holder && sample->kind == SAMPLE_BLOCKED)
		keep_holder(sample, holder, lock);
	if (unwound->positions)
		take_news(ingest, tracked, sample);
}

void wait_began(Ingest *ingest, TrackedThread *tracked, const struct event *event)
{
	close_open_wait(ingest, tracked);
	tracked->open = (OpenWait){ *event, ingest_unwind(ingest, event), 0 };
}

void wait_swept(Ingest *ingest, TrackedThread *tracked, const struct event *event)
{
	OpenWait *open = &tracked->open;

	if (!(event->flags & EVENT_OPEN)) {
		// A thread that is on its CPU again may be just about to report the end.
		if (!is_open(tracked, event))
			close_open_wait(ingest, tracked);
		return;
	}
	if (!is_open(tracked, event))
		wait_began(ingest, tracked, event);
	// The enricher can be several sweeps behind when it learns that the thread has resumed.
	uint32_t resumed = open->event.flags & EVENT_RESUMED;
	open->event = *event;
	open->event.flags |= resumed;
	open->seen_ns = (int64_t)event->head.time_ns;
}
