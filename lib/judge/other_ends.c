// Finds the process at the other end of a socket, for a wait that this has not ended. Both ends of
// a connection show its id whenever a thread of theirs waits.
#include "judge/judging.h"

static uint64_t service_key(uint32_t service)
{
	return 1ULL << 32 | service;
}

static uint64_t client_key(uint64_t connection)
{
	return ~connection;
}

static void note_end(Judge *judge, uint64_t key, uint32_t pid, uint32_t tid)
{
	*(OtherEnd *)recent_get(&judge->ends, key) = (OtherEnd){ pid, tid };
}

// One that works for a service is a better guess than one that only has its listener.
static void learn_ends(Judge *judge, const Wait *wait)
{
	const SocketFacts *facts = &wait->evidence->facts;
	const Sample *sample = wait->sample;
	uint32_t pid = wait->thread.pid;
	uint32_t tid = wait_has(wait, WAITED_ONLY_THREAD) ? wait->thread.tid : 0;

	if (wait_has(wait, WAITED_OWES))
		note_end(judge, facts->owed_id, pid, tid);
	if (sample->target == TARGET_CLIENT)
		note_end(judge, facts->id, pid, tid);
	if (sample->target == TARGET_SERVER)
		note_end(judge, client_key(facts->id), pid, tid);
	// A client can hold a connection and wait for something else. So can a child that inherited
	// it.
	if (facts->upstream_id && !recent_find(&judge->ends, client_key(facts->upstream_id)))
		note_end(judge, client_key(facts->upstream_id), pid, tid);
	if (wait_is_for_one_client(wait) && sample->peer.id && sample->peer.pid != pid &&
	    wait_has(wait, WAITED_ANSWERED))
		note_end(judge, client_key(facts->id), sample->peer.pid, sample->peer.tid);
	if (facts->own_service &&
	    (wait_has(wait, WAITED_OWES | WAITED_ON_LISTENER) || wait->form == FORM_STOPPED ||
	     !recent_find(&judge->ends, service_key(facts->own_service))))
		note_end(judge, service_key(facts->own_service), pid, tid);
	if (sample->target == TARGET_SERVER && wait_has(wait, WAITED_ANSWERED) &&
	    sample->peer.pid && sample->peer.pid != pid && !recent_find(&judge->ends, facts->id))
		note_end(judge, facts->id, sample->peer.pid, 0);
}

static void set_other_end(const Judge *judge, Sample *sample, OtherEnd end)
{
	const Dict *dict = judge->chunk->dict;
	uint32_t index = idmap_get(judge->tids, end.tid ?: end.pid);
	const Thread *other = dict_thread(dict, index);

	if (!index || other->pid != end.pid)
		return;
	sample->peer =
		(SamplePeer){ .pid = end.pid, .tid = end.tid, .name = other->labels[LABEL_COMM] };
	sample->flags &= ~(SAMPLE_OWN_PEER | SAMPLE_BY_INTERRUPT);
	sample->flags |=
		SAMPLE_OTHER_END |
		(other->owner == dict_thread(dict, sample->thread)->owner ? SAMPLE_OWN_PEER : 0);
}

void wait_set_other_end(const Judge *judge, Wait *wait, OtherEnd end)
{
	set_other_end(judge, wait->sample, end);
}

static const OtherEnd *find_server(Judge *judge, const SocketFacts *facts)
{
	const OtherEnd *end = recent_find(&judge->ends, facts->id);

	return end || !(facts->flags & WAITED_LOCAL) ?
		       end :
		       recent_find(&judge->ends, service_key(facts->service));
}

void task_find_other_end(Judge *judge, TaskEvidence *task)
{
	const OtherEnd *end = find_server(judge, &task->facts);

	if (end)
		set_other_end(judge, &task->sample, *end);
}

// An event loop is woken by many things other than the server that it awaits.
static void find_end(Judge *judge, Wait *wait)
{
	const SocketFacts *facts = &wait->evidence->facts;
	bool is_on_server = wait->sample->target == TARGET_SERVER && wait->form != FORM_LISTEN &&
			    wait->form != FORM_PARKED;

	if (facts->holder_pid)
		return wait_set_other_end(judge, wait, (OtherEnd){ facts->holder_pid });
	if (wait_is_for_one_client(wait) && !wait->sample->peer.id) {
		const OtherEnd *client = recent_find(&judge->ends, client_key(facts->id));
		return client ? wait_set_other_end(judge, wait, *client) : (void)0;
	}
	if (!is_on_server || (wait->sample->peer.id &&
			      (wait_has(wait, WAITED_ANSWERED) || wait->form != FORM_UPSTREAM)))
		return;
	const OtherEnd *end = find_server(judge, facts);
	if (end)
		wait_set_other_end(judge, wait, *end);
	else if (wait->sample->peer.id)
		wait->sample->peer = (SamplePeer){};
}

void other_ends_find(Judge *judge)
{
	array_each(const Wait, wait, judge->waits)
		learn_ends(judge, wait);
	array_each(Wait, wait, judge->waits)
		find_end(judge, wait);
}

uint64_t wait_blocker(const Judge *judge, const Wait *wait)
{
	const SamplePeer *peer = &wait->sample->peer;
	uint32_t index = peer->tid ? idmap_get(judge->tids, peer->tid) : 0;

	return peer->id ?: dict_thread(judge->chunk->dict, index)->id;
}
