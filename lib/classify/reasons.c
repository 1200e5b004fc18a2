#include "classify/reasons.h"

#include "model/wait.h"

static const char *const texts[REASON_COUNT] = {
	[REASON_IN_KERNEL] = "the kernel holds it in the middle of a call",
	[REASON_OUTPUT] = "the other end does not take what it sends",
	[REASON_LOCK] = "it cannot go on without the lock",
	[REASON_UPSTREAM] = "its event loop owes a client an answer, and awaits one itself",
	[REASON_IN_REQUEST] = "a client awaits its answer meanwhile",
	[REASON_QUEUE] = "it goes on only when a thread like it has finished its own work",
	[REASON_AWAY] = "it has taken work, and is not yet back for more",
	[REASON_BUSY_PEER] = "the other end is working on its request",
	[REASON_QUICK_ANSWER] = "it has sent a request, and goes on with the answer",
	[REASON_WAITED_ON] = "a thread that is held up waits for it",
	[REASON_FUTURE] = "it needs the result of other work",
	[REASON_COMMAND] = "it is part of the recorded command",
	[REASON_STOPPED_SERVER] = "it has clients, or is there to accept them",
	[REASON_PAUSED] = "its runtime holds it until the pause is over",
	[REASON_HANDED_OVER] = "its event loop answers a client once another thread has finished",

	[REASON_PARKED] = "its runtime or the kernel parks it there",
	[REASON_LISTENS] = "it waits for the next request or event",
	[REASON_FED] = "the wait ends when new work comes",
	[REASON_TIMER] = "a timer ends the wait, and nobody waits for it",
	[REASON_NO_WORK] = "no work is known to be unfinished because of it",
	[REASON_RESTING_PEER] = "the other end has nothing for it, and is at rest too",
	[REASON_TAKES_TURNS] = "it waits for its turn to listen",
	[REASON_OTHER_TASK_COUNTS] = "another task waits for the same thing, and counts for both",

	[REASON_REMOTE] = "another host has not answered, which may be a long poll",
	[REASON_UNSEEN_WORK] =
		"no thread works on its request, which may be a long poll or wait in a task",
	[REASON_SPARE_OR_QUEUE] =
		"a busy thread like it ends the wait, so it is a spare worker or stands in a queue",
	[REASON_TIMES_OUT] = "a client awaits its answer, but it times out as a long poll does",
	[REASON_TOO_OLD] = "a client awaits an answer, but the wait is older than the capture",
	[REASON_NEVER_ENDED] = "it usually waits elsewhere, and nothing has ended this wait yet",
	[REASON_STOPPED] = "it is stopped, and nobody is known to wait for it",
	[REASON_SOME_THREAD_RUNS] = "the other end is busy, but perhaps with other clients",
	[REASON_LIKE_LONG_POLL] =
		"a client awaits its answer, but for as long as a long poll lasts",
};

const char *reason_text(const Sample *sample)
{
	bool is_idle = sample->flags & SAMPLE_IDLE;

	if (!sample_is_blocked(sample))
		return sample->kind == SAMPLE_CPU	? "it runs" :
		       sample->flags & SAMPLE_THROTTLED ? "its cgroup has used up its CPU quota" :
							  "it is ready to run, and has no CPU";
	if (sample->flags & SAMPLE_BY_RULE)
		return "an idle rule or its file says so";
	if (!sample->reason)
		return is_idle ? "its stack is that of a wait for work" :
				 "its stack is not that of a wait for work";
	return (sample->reason < REASON_COUNT ? texts[sample->reason] : NULL) ?:
		       "a later release of dwell judged so";
}
