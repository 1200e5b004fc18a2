// What each wait looks like by itself, and at which place it is.
#include "judge/judging.h"

#include "base/clock.h"
#include "base/text.h"
#include "classify/owner.h"
#include "classify/syscall_kinds.h"
#include "model/limit.h"

// A client waits for its answer within this time of asking.
#define ASKED_JUST_NOW_NS (100 * MILLISECOND)
// A thread for one connection can be made this long before the request comes.
#define MADE_FOR_REQUEST_NS (100 * MILLISECOND)
#define FIRST_WORK_NS (5 * SECOND)

enum { STACK_SEEN = 1, STACK_HAS_SCRIPT = 2, STACK_IS_VAGUE = 4, STACK_FLAGS = 7 };

static uint64_t hash_stack(const Dict *dict, uint32_t stack)
{
	uint64_t hash = 0, flags = STACK_SEEN;

	for (; stack; stack = dict_stack(dict, stack)->parent) {
		const Frame *frame = dict_frame(dict, dict_stack(dict, stack)->frame);
		if (frame->flags & FRAME_KERNEL)
			continue;
		hash = hash_mix(hash ^ g_str_hash(dict_string(dict, frame->function)) ^
				(frame->offset + frame->line) << 32);
		flags |= frame->flags & FRAME_MANAGED ? STACK_HAS_SCRIPT : 0;
		flags |= frame->flags & FRAME_UNNAMED && !frame->module ? STACK_IS_VAGUE : 0;
	}
	return (hash & ~STACK_FLAGS) | flags;
}

// A place is shared by a process's threads, or by a program's processes if each has one thread.
// Where names cannot tell places apart, the kernel's key does so for one thread.
static void find_site(Judge *judge, Wait *wait)
{
	const Sample *sample = wait->sample;

	if (!idmap_get(judge->hashes, sample->stack))
		idmap_add(judge->hashes, sample->stack, hash_stack(judge->dict, sample->stack));
	uint64_t hash = idmap_get(judge->hashes, sample->stack);
	bool is_vague = hash & STACK_IS_VAGUE || sample->flags & (SAMPLE_BROKEN | SAMPLE_STACKLESS);

	uint64_t family = wait_has(wait, WAITED_ONLY_THREAD) ?
				  g_str_hash(dict_label(judge->dict, sample->thread, LABEL_COMM)) :
				  wait->thread.process_id;

	wait->has_script = hash & STACK_HAS_SCRIPT && !is_vague;
	wait->site_key = hash_mix(is_vague ? wait->evidence->site : hash ^ family);
	wait->site = recent_get(&judge->sites, wait->site_key);
}

bool wait_has_asked(const Wait *wait)
{
	return wait_has(wait, WAITED_ASKED) &&
	       wait->evidence->facts.asked_ns >= wait->evidence->start_ns - ASKED_JUST_NOW_NS;
}

// A local socket does not say who spoke last, so there the other end will decide.
static bool may_await_upstream(const Wait *wait)
{
	const SocketFacts *facts = &wait->evidence->facts;

	return wait_has(wait, WAITED_OWES) && wait->sample->target == TARGET_SERVER &&
	       (!facts->asked_ns ||
		(wait_has(wait, WAITED_ASKED) && facts->asked_ns >= facts->owed_ns - TICKS_NS));
}

static Form form_by_target(const Wait *wait, const char *syscall)
{
	enum target target = wait->sample->target;
	bool is_alone = !wait_has(wait, WAITED_ON_LISTENER | WAITED_IN_EPOLL);

	if (target && syscall_locks_file(syscall))
		return FORM_LOCK;
	if (syscall_sends(syscall) || (is_alone && wait_has(wait, WAITED_FULL)))
		return FORM_OUTPUT;
	if (wait_has(wait, WAITED_ON_LISTENER | WAITED_ON_CLIENT))
		return may_await_upstream(wait) ? FORM_UPSTREAM : FORM_LISTEN;
	// In the middle of a request, a datagram is an answer, as from a name server.
	if (target == TARGET_DATAGRAM)
		return wait->is_in_request && is_alone ? FORM_OTHER : FORM_LISTEN;
	if (target == TARGET_DEVICE || syscall_awaits_signal(syscall))
		return FORM_LISTEN;
	return target == TARGET_SERVER ? FORM_ASK : FORM_OTHER;
}

static Form form_of(Judge *judge, const Wait *wait, StackSays says)
{
	const Sample *sample = wait->sample;
	const char *syscall = dict_string(judge->dict, sample->syscall);
	WaitKind kind = wait_kinds_get(judge->kinds, sample);

	if (kind == WAIT_STOPPED || kind == WAIT_FROZEN)
		return FORM_STOPPED;
	if (sample->flags & SAMPLE_UNINTERRUPTIBLE || kind == WAIT_PAGE_FAULT)
		return FORM_KERNEL;
	if (says == SAYS_IDLE || thread_is_ours(judge->dict, sample->thread))
		return FORM_PARKED;
	if (kind == WAIT_COLLECTION || kind == WAIT_SAFEPOINT)
		return FORM_PAUSED;
	if (says == SAYS_BUSY ||
	    (kind == WAIT_LOCK && waits_in_script_lock(judge->dict, sample->stack)))
		return wait->thread.flags & THREAD_KERNEL ? FORM_KERNEL : FORM_LOCK;
	if (kind == WAIT_SLEEP)
		return FORM_SLEEP;
	if (kind == WAIT_FUTURE)
		return FORM_FUTURE;
	if (kind == WAIT_CHILD)
		return FORM_CHILD;
	if (text_matches_glob("futex* semop semtimedop", syscall))
		return FORM_FUTEX;
	// The call's own argument names a file that a server of some kind answers for.
	return sample->target == TARGET_FILE && !syscall_locks_file(syscall) && kind == WAIT_DISK ?
		       FORM_KERNEL :
		       form_by_target(wait, syscall);
}

// A local socket does not say when the request came. A new thread may have worked on it for some
// time before its first wait, and never had to wait for its client.
static bool is_made_for_request(const Wait *wait)
{
	int64_t owed_ns = wait->evidence->facts.owed_ns, start_ns = wait->evidence->start_ns;
	bool is_first = !wait->known->first_wait_ns || wait->known->first_wait_ns == start_ns;

	if (owed_ns)
		return wait->thread.start_ns >= owed_ns - MADE_FOR_REQUEST_NS;
	return wait->thread.start_ns >= start_ns - (is_first ? FIRST_WORK_NS : MADE_FOR_REQUEST_NS);
}

// A process's timers and helpers wait while it owes answers too, but never speak to clients.
static bool is_in_request(const Wait *wait)
{
	return wait_has(wait, WAITED_OWES) &&
	       (wait_has(wait, WAITED_ONLY_THREAD | WAITED_HAS_SENT) || wait->known->listens ||
		wait->known->serves || is_made_for_request(wait));
}

// A look can miss a request, so one that shows later must also have come later. A local socket does
// not say when.
static bool stay_goes_on(const Stay *stay, const Wait *wait)
{
	int64_t owed_ns = wait->evidence->facts.owed_ns;

	return stay->site_key == wait->site_key &&
	       wait->evidence->start_ns <= stay->span.end_ns + TICKS_NS &&
	       (!owed_ns || (stay->owed_ns ? owed_ns == stay->owed_ns :
					     owed_ns > stay->span.start_ns + TICKS_NS));
}

// A thread that awaits news, as for a replica, may wake now and then to say so. If it has done
// nothing else since a time when no answer was owed, the request that has come since is another's.
static bool was_there_first(const Wait *wait)
{
	Stay *stay = &wait->known->stay;
	int64_t owed_ns = wait->evidence->facts.owed_ns;
	bool may_await_news = wait->form == FORM_FUTEX && wait->evidence->has_facts &&
			      !wait_has(wait, WAITED_ONLY_THREAD);

	if (may_await_news && !wait_has(wait, WAITED_OWES))
		*stay = (Stay){ wait->site_key, wait_span(wait) };
	else if (may_await_news && stay_goes_on(stay, wait))
		*stay = (Stay){ wait->site_key, span_join(stay->span, wait_span(wait)), owed_ns };
	else
		*stay = (Stay){};
	bool was_first = stay->site_key;
	if (!(wait->sample->flags & (SAMPLE_OPEN | SAMPLE_BY_INTERRUPT)))
		*stay = (Stay){};
	return was_first;
}

static void note_site(KnownThread *known, const Wait *wait)
{
	int index = MIN(find_recent_site(known, wait->site_key), RECENT_SITES - 1);

	memmove(known->sites + 1, known->sites, index * sizeof(*known->sites));
	known->sites[0] = wait->site_key;
	known->first_wait_ns = known->first_wait_ns ?: wait->evidence->start_ns;
}

// The limit holds a thread back as it returns from any call, whose descriptor then means nothing.
// In the call itself, a file is the nearer cause.
static void name_memory_limit(Judge *judge, const Wait *wait)
{
	const struct limit *memory = &wait->evidence->memory;

	if ((memory->amount && wait->sample->target != TARGET_FILE) ||
	    (wait->sample->flags & SAMPLE_UNINTERRUPTIBLE &&
	     wait_kinds_get(judge->kinds, wait->sample) == WAIT_MEMORY))
		sample_set_memory_limit(wait->sample, judge->dict, memory);
}

static Wait describe(Judge *judge, const WaitEvidence *evidence)
{
	Sample *sample = &g_array_index(judge->chunk->samples, Sample, evidence->sample);
	Wait wait = { sample, evidence, *dict_thread(judge->dict, sample->thread) };
	StackSays says = idle_matcher_ask(judge->matcher, judge->chunk->dict, sample);

	name_memory_limit(judge, &wait);
	find_site(judge, &wait);
	wait.known = recent_get(&judge->threads, wait.thread.id);
	wait.known->listens |= wait_has(&wait, WAITED_ON_LISTENER | WAITED_ON_CLIENT);
	wait.parks = says == SAYS_MAYBE_IDLE;
	wait.is_in_request = is_in_request(&wait);
	wait.form = form_of(judge, &wait, says);
	wait.is_in_request &= !was_there_first(&wait);
	if (wait.form >= FORM_LISTEN)
		note_site(wait.known, &wait);
	return wait;
}

static int by_thread_and_time(const void *left, const void *right)
{
	const Wait *a = left, *b = right;
	return COMPARE(a->thread.id, b->thread.id) ?:
						     COMPARE(a->sample->time_ns, b->sample->time_ns);
}

void waits_describe(Judge *judge, const GArray *evidence)
{
	array_each(const WaitEvidence, each, evidence)
		if (g_array_index(judge->chunk->samples, Sample, each->sample).kind ==
		    SAMPLE_BLOCKED)
			g_array_append_vals(judge->waits, (Wait[]){ describe(judge, each) }, 1);
	g_array_sort(judge->waits, by_thread_and_time);
}
