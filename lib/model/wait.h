// The kinds of thing that a blocked thread waits for, and whether that holds up work.
#pragma once
#include <stdbool.h>

// classify/ tells a sample's.
typedef enum {
	WAIT_OTHER,
	WAIT_PAGE_FAULT,
	WAIT_CONDITION,
	WAIT_CHILD,
	WAIT_LOCK,
	WAIT_PIPE,
	WAIT_NETWORK,
	WAIT_DISK,
	WAIT_SLEEP,
	WAIT_EVENT,
	WAIT_FUTURE,
	WAIT_STOPPED,
	WAIT_FROZEN,
	WAIT_MEMORY,
	WAIT_COLLECTION, // of garbage
	WAIT_SAFEPOINT,	 // the runtime has stopped all its threads, mostly for that
	WAIT_QUEUE,	 // a task's, on a channel too
	WAIT_TASK,	 // for another one
	WAIT_KINDS,
} WaitKind;

// The evidence by which judge/ decided. Stored as numbers: only ever add at the end of a group. A
// release that does not know a number still knows its group.
typedef enum {
	REASON_NONE, // it was not judged, so its stack has to do

	REASON_FIRST_DELAY,
	REASON_IN_KERNEL = REASON_FIRST_DELAY,
	REASON_OUTPUT,
	REASON_LOCK,
	REASON_UPSTREAM,
	REASON_IN_REQUEST,
	REASON_QUEUE,
	REASON_AWAY,
	REASON_BUSY_PEER,
	REASON_QUICK_ANSWER,
	REASON_WAITED_ON,
	REASON_FUTURE,
	REASON_COMMAND,
	REASON_STOPPED_SERVER,
	REASON_HANDED_OVER,
	REASON_PAUSED,

	REASON_FIRST_IDLE = 64,
	REASON_PARKED = REASON_FIRST_IDLE,
	REASON_LISTENS,
	REASON_FED,
	REASON_TIMER,
	REASON_NO_WORK,
	REASON_RESTING_PEER,
	REASON_TAKES_TURNS,
	REASON_OTHER_TASK_COUNTS,

	REASON_FIRST_UNCLEAR = 128,
	REASON_REMOTE = REASON_FIRST_UNCLEAR,
	REASON_UNSEEN_WORK,
	REASON_SPARE_OR_QUEUE,
	REASON_TIMES_OUT,
	REASON_TOO_OLD,
	REASON_NEVER_ENDED,
	REASON_STOPPED,
	REASON_SOME_THREAD_RUNS,
	REASON_LIKE_LONG_POLL,
	REASON_COUNT,
} Reason;

static inline bool reason_is_delay(unsigned reason)
{
	return reason >= REASON_FIRST_DELAY && reason < REASON_FIRST_IDLE;
}

static inline bool reason_is_idle(unsigned reason)
{
	return reason >= REASON_FIRST_IDLE && reason < REASON_FIRST_UNCLEAR;
}
