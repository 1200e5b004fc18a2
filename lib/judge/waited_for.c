// A thread that a held-up one waits for is not idle, wherever it waits itself.
#include "judge/judging.h"

#define MAX_HOLDERS 4

// A thread that awaits its own client, as a database's does inside a transaction, can hold a lock.
static bool can_hold_up(const Wait *holder, const Wait *victim)
{
	bool is_for_lock = victim->sample->target != TARGET_SERVER;

	if (reason_is_delay(holder->sample->reason))
		return false;
	if (holder->form == FORM_LISTEN)
		return is_for_lock && wait_is_for_one_client(holder);
	return holder->form == FORM_STOPPED || holder->form == FORM_SLEEP ||
	       (is_for_lock && holder->form > FORM_UPSTREAM && holder->form != FORM_FUTEX);
}

// A holder that takes the lock again and again has many short sleeps in one wait for it.
static void promote_sleeps(const Judge *judge, const Wait *victim)
{
	guint count;
	const Activity *all = activities_within(judge, wait_blocker(judge, victim), victim, &count);
	Span span = span_clip(wait_span(victim), judge->chunk->window);
	double asleep_ns = 0;
	guint sleeps = 0;

	for (const Activity *at = all; at < all + count; at++) {
		bool is_sleep = at->wait && at->wait->form == FORM_SLEEP;
		asleep_ns += is_sleep ? (double)at->weight : 0;
		sleeps += is_sleep;
	}
	if (sleeps < 2 || !most(asleep_ns, (double)span_length(span)))
		return;
	for (const Activity *at = all; at < all + count; at++)
		if (at->wait && at->wait->form == FORM_SLEEP && can_hold_up(at->wait, victim))
			at->wait->sample->reason = REASON_WAITED_ON;
}

// Returns the wait that the holder was in last, if that was the cause of the victim's.
static Wait *promote_last_wait(const Judge *judge, const Wait *victim)
{
	Span span = wait_span(victim);
	const Activity *last = activities_last_wait(judge, wait_blocker(judge, victim), victim);
	Wait *holder = last ? last->wait : NULL;

	if (!holder || !can_hold_up(holder, victim) ||
	    !most((double)span_length(span_clip(wait_span(holder), span)),
		  (double)MIN(span_length(span), span_length(wait_span(holder)))))
		return NULL;
	holder->sample->reason = REASON_WAITED_ON;
	return holder;
}

// A child's signal is what its parent waited for, but whoever else sends one only gives up on it.
static bool was_interrupted(const Judge *judge, const Wait *victim)
{
	const Dict *dict = judge->chunk->dict;

	return sample_was_interrupted(dict, victim->sample) &&
	       dict_thread(dict, idmap_get(judge->tids, victim->sample->peer.tid))->parent_id !=
		       victim->thread.id;
}

// Whoever lets a stopped thread go on has not held it up.
static bool can_have_holder(const Judge *judge, const Wait *victim)
{
	return victim->form != FORM_STOPPED && !was_interrupted(judge, victim);
}

void holders_promote(const Judge *judge, const Wait *victim)
{
	for (int step = 0; victim && step < MAX_HOLDERS && can_have_holder(judge, victim); step++) {
		const Wait *next = promote_last_wait(judge, victim);
		promote_sleeps(judge, victim);
		victim = next;
	}
}
