// From a wait's form and what is usual at its place, to its reason.
#include "judge/judging.h"

#include "base/clock.h"
#include "classify/owner.h"

// A place where threads also wait while no client does is where they rest.
#define IN_REQUEST_SHARE 0.8
// Spare workers wake each other too, but most of them are woken from outside.
#define FELLOW_SHARE 0.9
// A fellow that runs for less of a wait only passes a wake-up on.
#define MIN_FELLOW_RUN 0.05
// Long polls time out after a second or more.
#define LONG_POLL_NS (900 * MILLISECOND)
#define LATE_ANSWER_FACTOR 4
#define QUICK_ANSWER_NS (20 * MILLISECOND)
#define NEW_THREAD_NS SECOND

static bool holds_request(const Wait *wait)
{
	return wait->is_in_request &&
	       (wait_has(wait, WAITED_ONLY_THREAD) ||
		wait->site->in_request_ns >= IN_REQUEST_SHARE * wait->site->ns);
}

static bool is_away(const Wait *wait)
{
	return wait->is_away && wait->site->leads_home;
}

// Somebody waits for a command, but not for each thread of a server that was started as one.
static Reason by_default(const Judge *judge, const Wait *wait, Reason reason)
{
	return judge->is_command && !wait->parks && !wait_has(wait, WAITED_HAS_LISTENER) ?
		       REASON_COMMAND :
		       reason;
}

// Workers of some servers take a lock in order to listen.
static Reason decide_lock(const Judge *judge, const Wait *wait)
{
	uint64_t holder = wait_blocker(judge, wait);
	const Activity *last = holder ? activities_last_wait(judge, holder, wait) : NULL;

	if (!wait_has(wait, WAITED_HAS_LISTENER) ||
	    (wait->is_in_request && wait_has(wait, WAITED_ONLY_THREAD)))
		return REASON_LOCK;
	if (!holder)
		return wait_has(wait, WAITED_ONLY_THREAD) || wait->site->holder_listens ?
			       REASON_TAKES_TURNS :
			       REASON_LOCK;
	bool listens = last && last->wait && last->wait->form == FORM_LISTEN &&
		       wait_has(last->wait, WAITED_ON_LISTENER) &&
		       span_length(span_clip(last->span, wait_span(wait)));
	wait->site->holder_listens |= listens;
	return listens || (wait->site->holder_listens && !wait->is_in_request) ?
		       REASON_TAKES_TURNS :
		       REASON_LOCK;
}

static bool fellows_work(const Site *site)
{
	return most(site->fellow_work, site->fellow_work + site->fellow_run + site->fellow_rest);
}

static Reason decide_among_fellows(const Wait *wait)
{
	const Site *site = wait->site;
	double all = site->fellow_work + site->fellow_run + site->fellow_rest;

	if (!site->by_fellow || site->by_fellow < FELLOW_SHARE * (site->ended - site->timed_out) ||
	    most(site->timed_out, site->ended) || most(site->fellow_rest, all))
		return REASON_NONE;
	if (fellows_work(site))
		return REASON_QUEUE;
	if (site->fellow_run < MIN_FELLOW_RUN * site->by_fellow)
		return REASON_NONE;
	return wait->parks && !holds_request(wait) ? REASON_SPARE_OR_QUEUE : REASON_QUEUE;
}

static Reason decide_in_request(const Wait *wait)
{
	const Site *site = wait->site;

	if (!wait->parks || wait_has(wait, WAITED_ONLY_THREAD) ||
	    wait->sample->target == TARGET_DATAGRAM)
		return REASON_IN_REQUEST;
	if (most(site->timed_out, site->ended) &&
	    (wait_is_open(wait) || span_length(wait_span(wait)) >= LONG_POLL_NS))
		return REASON_TIMES_OUT;
	return wait->sample->flags & SAMPLE_AT_LEAST && !site->ended ? REASON_TOO_OLD :
								       REASON_IN_REQUEST;
}

// Conditions, semaphores, pipes, and the polls that stand in for those.
static Reason decide_handover(const Judge *judge, const Wait *wait)
{
	const Site *site = wait->site;
	// A script's ways to wait for work are known, so any other wait of its is for a lock.
	bool is_lock = wait->form == FORM_FUTEX && wait->has_script && !wait->parks;
	Reason reason;

	if (is_lock && !most(site->timed_out, site->ended))
		return REASON_LOCK;
	if (wait->is_in_request && wait_has(wait, WAITED_ONLY_THREAD))
		return REASON_IN_REQUEST;
	if (most(site->fed, site->ended))
		return by_default(judge, wait, REASON_FED);
	if ((reason = decide_among_fellows(wait)))
		return reason;
	if (holds_request(wait) && !(most(site->by_fellow, site->ended) && !fellows_work(site)))
		return decide_in_request(wait);
	if (is_away(wait) && most(site->by_busy, site->ended))
		return REASON_AWAY;
	if (wait->is_away && !site->ended && !wait->parks && wait->form == FORM_FUTEX)
		return by_default(judge, wait, REASON_NEVER_ENDED);
	return by_default(judge, wait,
			  most(site->timed_out, site->ended) ? REASON_TIMER : REASON_NO_WORK);
}

static Reason decide_alone(const Judge *judge, const Wait *wait)
{
	switch (wait->form) {
	case FORM_STOPPED:
		return wait_has(wait, WAITED_OWES | WAITED_HAS_LISTENER) ? REASON_STOPPED_SERVER :
		       judge->is_command				 ? REASON_COMMAND :
									   REASON_STOPPED;
	case FORM_KERNEL:
		return REASON_IN_KERNEL;
	case FORM_OUTPUT:
		return REASON_OUTPUT;
	case FORM_LOCK:
		return decide_lock(judge, wait);
	case FORM_PAUSED:
		return REASON_PAUSED;
	case FORM_PARKED:
		return REASON_PARKED;
	case FORM_LISTEN:
		return REASON_LISTENS;
	case FORM_FUTURE:
		return wait->is_in_request		      ? REASON_IN_REQUEST :
		       wait->site->ended || judge->is_command ? REASON_FUTURE :
								REASON_NEVER_ENDED;
	case FORM_SLEEP:
	case FORM_CHILD:
		return holds_request(wait) ?
			       REASON_IN_REQUEST :
		       is_away(wait) ?
			       REASON_AWAY :
			       by_default(judge, wait,
					  wait->form == FORM_SLEEP ? REASON_TIMER : REASON_NO_WORK);
	case FORM_FUTEX:
	case FORM_OTHER:
		return decide_handover(judge, wait);
	default:
		return REASON_NONE; // It depends on the other end.
	}
}

typedef enum { PEER_UNKNOWN, PEER_BUSY, PEER_MAY_BE_BUSY, PEER_RESTS, PEER_POLLS } PeerState;

// Whose request a task works on is not known.
static PeerState state_of_tasks(const Judge *judge, uint32_t pid)
{
	return most((double)idmap_get(judge->tasks_held, pid),
		    (double)span_length(judge->chunk->window)) ?
		       PEER_MAY_BE_BUSY :
		       PEER_RESTS;
}

// A broker's threads can all run for other clients than the one that asks.
static PeerState process_state(const Judge *judge, uint32_t pid)
{
	double held_ns = (double)idmap_get(judge->held, pid);
	double window_ns = (double)span_length(judge->chunk->window);

	if (most(held_ns, window_ns))
		return PEER_BUSY;
	return most(held_ns + (double)idmap_get(judge->ran, pid), window_ns) ?
		       PEER_MAY_BE_BUSY :
		       state_of_tasks(judge, pid);
}

static PeerState peer_state(const Judge *judge, const Wait *wait)
{
	uint64_t thread = wait_blocker(judge, wait);
	uint32_t pid = wait->sample->peer.pid;

	if (!pid)
		return PEER_UNKNOWN;
	// Whoever asks dwell for the next seconds means to wait for them.
	if (thread_is_ours(judge->chunk->dict, idmap_get(judge->tids, pid)))
		return PEER_POLLS;
	if (!thread)
		return wait->evidence->facts.asked_ns ? process_state(judge, pid) : PEER_RESTS;
	Doings doings = activities_during(judge, thread, wait);
	if (doings_are_busy(&doings))
		return PEER_BUSY;
	return most(doings.shares[ACT_LONG_POLL], 1) ? PEER_POLLS : state_of_tasks(judge, pid);
}

// Some protocols end an exchange with a word that needs no answer. So where nobody is seen working
// on it, a question counts only for about as long as answers take.
static Reason decide_upstream(const Judge *judge, const Wait *wait)
{
	int64_t asked_ns = wait->evidence->facts.asked_ns, usual_ns = wait->site->answer_ns;
	int64_t age_ns = wait->evidence->end_ns - asked_ns;
	PeerState peer = peer_state(judge, wait);

	if (peer == PEER_POLLS || wait->sample->peer.pid == wait->thread.pid)
		return REASON_RESTING_PEER;
	if (peer == PEER_BUSY || peer == PEER_MAY_BE_BUSY || wait->awaits_child)
		return REASON_UPSTREAM;
	if (!asked_ns)
		return REASON_RESTING_PEER;
	if (peer == PEER_RESTS && age_ns > UNSEEN_WORK_NS)
		return REASON_UNSEEN_WORK;
	if (!usual_ns || age_ns <= LATE_ANSWER_FACTOR * usual_ns)
		return REASON_UPSTREAM;
	return peer == PEER_RESTS ? REASON_UNSEEN_WORK : REASON_REMOTE;
}

// A consumer keeps its connection, and gets its answer when news comes or after a long time.
static bool is_like_consumer(const Judge *judge, const Wait *wait)
{
	const Activity *last = activities_last_wait(judge, wait_blocker(judge, wait), wait);
	int64_t length_ns = span_length(wait_span(wait));
	bool is_after_timer = last && last->has_timed_out && !wait_is_open(wait) &&
			      span_length(span_clip(last->span, wait_span(wait)));

	if (length_ns > UNSEEN_WORK_NS)
		return true;
	return !(is_after_timer && length_ns < LONG_POLL_NS) &&
	       wait->evidence->start_ns - wait->thread.start_ns > NEW_THREAD_NS;
}

static Reason decide_question(const Judge *judge, const Wait *wait)
{
	// A client with a short timeout polls again and again for one answer.
	bool has_asked = wait_has_asked(wait) ||
			 (wait_has(wait, WAITED_ASKED) && !wait_has(wait, WAITED_IN_EPOLL));
	bool is_timed = wait->evidence->facts.asked_ns;
	// It reads from one server, which may be in the middle of its answer.
	bool may_have_asked = has_asked || !wait_has(wait, WAITED_IN_EPOLL);
	PeerState peer = peer_state(judge, wait);

	if (may_have_asked && holds_request(wait) && peer != PEER_POLLS &&
	    (has_asked || !is_timed || wait_has(wait, WAITED_ONLY_THREAD)))
		return REASON_IN_REQUEST;
	if (may_have_asked && is_away(wait))
		return REASON_AWAY;
	if (is_timed ? !has_asked : !may_have_asked)
		return by_default(judge, wait, REASON_LISTENS);
	if (peer == PEER_MAY_BE_BUSY && !judge->is_command && is_like_consumer(judge, wait))
		return REASON_SOME_THREAD_RUNS;
	if (peer == PEER_BUSY || peer == PEER_MAY_BE_BUSY)
		return REASON_BUSY_PEER;
	if (judge->is_command && has_asked)
		return REASON_COMMAND;
	if (!is_timed || peer == PEER_POLLS)
		return by_default(judge, wait, REASON_RESTING_PEER);
	if (peer == PEER_RESTS)
		return is_like_consumer(judge, wait) ? REASON_RESTING_PEER : REASON_UNSEEN_WORK;
	return !wait_is_open(wait) && span_length(wait_span(wait)) < QUICK_ANSWER_NS ?
		       REASON_QUICK_ANSWER :
		       REASON_REMOTE;
}

// Another thread of an event loop's process ended its wait after work of its own, and then the loop
// answered its oldest request. That thread may never touch a socket.
static bool has_handed_over(const Judge *judge, const Wait *wait)
{
	const Wait *next = wait + 1, *end = (const Wait *)judge->waits->data + judge->waits->len;
	const SocketFacts *facts = &wait->evidence->facts;

	if (wait->form != FORM_LISTEN || !facts->owed_ns || !wait->sample->peer.id ||
	    wait->sample->peer.pid != wait->thread.pid || next == end ||
	    next->thread.id != wait->thread.id || !next->evidence->has_facts ||
	    next->evidence->facts.owed_ns == facts->owed_ns)
		return false;
	const Activity *last = activities_last_wait(judge, wait->sample->peer.id, wait);
	return last && last->wait && last->wait->form >= FORM_ASK &&
	       last->wait->form != FORM_FUTEX &&
	       most((double)span_length(span_clip(last->span, wait_span(wait))),
		    (double)span_length(wait_span(wait)));
}

// A wait that came without evidence is like the last one at its place.
static void settle(Wait *wait, Reason reason)
{
	if (!wait->evidence->has_facts && wait->form > FORM_PARKED)
		reason = wait->site->reason;
	wait->sample->reason = reason;
	if (reason && reason != REASON_HANDED_OVER)
		wait->site->reason = reason;
}

void decide_all(Judge *judge)
{
	array_each(Wait, wait, judge->waits) {
		settle(wait, has_handed_over(judge, wait) ? REASON_HANDED_OVER :
							    decide_alone(judge, wait));
		if (wait->sample->reason == REASON_HANDED_OVER)
			((KnownThread *)recent_get(&judge->threads, wait->sample->peer.id))
				->serves = true;
		if (reason_is_delay(wait->sample->reason))
			idmap_add(judge->held, wait->thread.pid, wait->sample->weight);
	}
	tasks_decide(judge);
	activities_revise(judge);
	// First those that answer to others, so that their own clients can see that they are busy.
	array_each(Wait, wait, judge->waits)
		if (wait->form == FORM_ASK && wait->is_in_request)
			settle(wait, decide_question(judge, wait));
	activities_revise(judge);
	array_each(Wait, wait, judge->waits)
		if (wait->form == FORM_UPSTREAM)
			settle(wait, decide_upstream(judge, wait));
		else if (wait->form == FORM_ASK && !wait->is_in_request)
			settle(wait, decide_question(judge, wait));
	array_each(const Wait, wait, judge->waits)
		if (reason_is_delay(wait->sample->reason) && wait->sample->flags & SAMPLE_SPAN &&
		    wait->form != FORM_KERNEL)
			holders_promote(judge, wait);
	activities_revise(judge);
}
