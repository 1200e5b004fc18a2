// Shared by the files that make up a Judge.
#pragma once
#include "base/clock.h"
#include "classify/idle.h"
#include "classify/wait_kind.h"
#include "judge/judge.h"
#include "judge/recent.h"

// What a wait looks like by itself.
typedef enum {
	FORM_STOPPED,
	FORM_KERNEL,
	FORM_OUTPUT,
	FORM_LOCK,
	FORM_PAUSED,
	FORM_PARKED,
	FORM_LISTEN,   // for a client, a signal, a terminal or the like
	FORM_UPSTREAM, // the same in an event loop that owes an answer and may await one
	// Any of these can be a wait for work, or one in the middle of it.
	FORM_ASK, // on a connected socket
	FORM_SLEEP,
	FORM_FUTURE,
	FORM_FUTEX,
	FORM_CHILD,
	FORM_OTHER,
} Form;

// What has been seen at one place in one program. Older waits count for less.
typedef struct {
	double ns, in_request_ns;
	double ended, timed_out; // numbers of waits, as are the next three
	double fed;		 // ended by a thread that was at rest, or that only listens
	double by_busy;		 // by one that was at work
	double by_fellow;	 // by one that does the same job
	double fellow_work, fellow_run, fellow_rest; // what those did, besides waiting here
	int64_t answer_ns;   // about the longest that a server has lately taken to answer an event
			     // loop
	bool leads_home;     // a thread went from here back to where it gets its work
	bool holder_listens; // a lock's holder was seen to wait for clients
	uint16_t reason;     // the latest
} Site;

// The same for the tasks with one stack.
typedef struct TaskSite {
	double ns, in_request_ns;
	double long_ns; // in a request, for as long as a long poll lasts
} TaskSite;

#define AWAY_SITES 3
#define RECENT_SITES 6

// A thread's waits at one place, each begun as the last timed out, and the first before any
// request.
typedef struct {
	uint64_t site_key; // 0 if its last wait was not one of those
	Span span;
	int64_t owed_ns; // of the request that has come since, or 0
} Stay;

typedef struct {
	uint64_t sites[RECENT_SITES]; // where it has waited, the latest first
	uint64_t home;		   // where it last got work, while it has not waited there in vain
	uint64_t away[AWAY_SITES]; // where it has waited since
	int64_t first_wait_ns;	   // the start of the first at any of those
	Stay stay;
	bool listens; // it has waited for a client
	bool serves;  // an event loop has answered a client with its result
} KnownThread;

typedef struct {
	Sample *sample;
	const WaitEvidence *evidence;
	Thread thread;
	KnownThread *known;
	Site *site;
	uint64_t site_key;
	Form form;
	bool parks; // its stack is that of a wait for work, as the rules guess
	bool has_script;
	bool is_in_request; // a client awaits an answer, and this thread may be the one to give it
	bool awaits_child;  // that was started for a request
	bool is_away;	    // from where it got its work
} Wait;

static inline bool most(double part, double whole)
{
	return part > 0.5 * whole;
}

// Its index among the thread's recent ones, or their number.
static inline int find_recent_site(const KnownThread *known, uint64_t site_key)
{
	int i = 0;

	while (i < RECENT_SITES && known->sites[i] != site_key)
		i++;
	return i;
}

static inline bool wait_has(const Wait *wait, uint32_t flags)
{
	return wait->evidence->facts.flags & flags;
}

static inline Span wait_span(const Wait *wait)
{
	return (Span){ wait->evidence->start_ns, wait->evidence->end_ns };
}

static inline bool wait_is_open(const Wait *wait)
{
	return wait->sample->flags & SAMPLE_OPEN;
}

static inline bool wait_is_for_one_client(const Wait *wait)
{
	return wait->form == FORM_LISTEN && wait->sample->target == TARGET_CLIENT;
}

// The times of sockets are rounded to the kernel's tick.
#define TICKS_NS (20 * MILLISECOND)
// After this time with nobody working on it, a request is more likely a long poll.
#define UNSEEN_WORK_NS (5 * SECOND)

typedef enum {
	ACT_RUN, // or wait for a CPU
	ACT_WORK,
	ACT_SLEEP, // or a wait for an answer or a child, which may be work
	ACT_LISTEN,
	ACT_SESSION,   // it awaits one client, perhaps in the middle of a transaction
	ACT_LONG_POLL, // it holds a request, and waits for news
	ACT_REST,
	ACT_SAME_SITE,
	ACTS,
} Act;

typedef struct {
	uint64_t thread; // its id
	Span span;	 // empty for a sample that only weighs
	uint64_t weight, site_key;
	Wait *wait; // NULL unless it is one of this chunk
	Act act;
	bool has_timed_out;
} Activity;

typedef struct {
	double shares[ACTS];
} Doings;

struct Judge {
	bool is_command;
	IdleMatcher *matcher;
	Recent sites, threads;
	Recent ends; // of connections, and those that offer a service
	Recent task_sites;
	Recent acceptors;   // functions that accept connections, each to the line at which it does
	GArray *activities; // Activity, by thread and end; of this chunk and the seconds before

	// Most chunks share their dictionary, and most of their stacks, with the one before.
	Dict *dict;
	GHashTable *hashes; // ID(stack) to the hash of its user frames, with flags
	WaitKinds *kinds;

	// Of the chunk at hand.
	Profile *chunk;
	GArray *waits;		// Wait, by thread and time
	GHashTable *tids;	// to the thread's index
	GHashTable *ran, *held; // ID(pid) to the time for which it ran, and was held up
	GArray *tasks;		// TaskEvidence
	GHashTable *tasks_held; // as held
};

// forms.c
// Fills in judge->waits.
void waits_describe(Judge *judge, const GArray *evidence);
// Whether it waits for the answer to what it has just sent.
bool wait_has_asked(const Wait *wait);

// activities.c
void activities_add(Judge *judge);
// Takes in the reasons that have been found so far.
void activities_revise(Judge *judge);
void activities_age(Judge *judge);
// What the thread did in the time of a wait.
Doings activities_during(const Judge *judge, uint64_t thread, const Wait *wait);
// Whether a server that did that was at work on what was asked of it, or on what came before.
bool doings_are_busy(const Doings *doings);
// The thread's latest wait before this one ended, or NULL. Brief ones, such as for the disk just
// before a lock is released, are passed over unless they are at this one's place.
const Activity *activities_last_wait(const Judge *judge, uint64_t thread, const Wait *wait);
// Its activities that lie in the wait's span, in order. Sets *count.
const Activity *activities_within(const Judge *judge, uint64_t thread, const Wait *wait,
				  guint *count);

// other_ends.c
typedef struct {
	uint32_t pid, tid; // the second only if the process has no other
} OtherEnd;

void other_ends_find(Judge *judge);
void wait_set_other_end(const Judge *judge, Wait *wait, OtherEnd end);
// For a task that waits for a server.
void task_find_other_end(Judge *judge, TaskEvidence *task);
// The id of the thread that ended the wait or that it waits for, or 0.
uint64_t wait_blocker(const Judge *judge, const Wait *wait);

// children.c
// Finds the event loops that have started a process for a request.
void children_find(Judge *judge);

// habits.c
void habits_learn(Judge *judge);

// waited_for.c
// Whoever that wait is for is not idle.
void holders_promote(const Judge *judge, const Wait *victim);

// task_waits.c
void tasks_decide(Judge *judge);

// task_samples.c
// Sums the tasks that wait alike.
void task_samples_add(Profile *chunk, const GArray *tasks);

// decide.c
void decide_all(Judge *judge);
