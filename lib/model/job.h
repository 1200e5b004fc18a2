// Tells whether a window holds one command from its start, and how that ended. A recording does not
// say so itself, but its threads do: all descend from one that began inside the window.
#pragma once
#include "model/profile.h"

typedef struct Job Job;

typedef enum {
	JOB_NONE,	// a host, or a process that was running already
	JOB_UNFINISHED, // it went on after the window, or a signal killed it
	JOB_FINISHED,
} JobState;

Job *job_new(void);
void job_free(Job *job);

// Both take all that was recorded, whatever is selected. window is in the chunks' own time.
void job_see_threads(Job *job, const Dict *dict, Span window);
void job_see_exits(Job *job, const Dict *dict, const GArray *exits, Span window);

JobState job_state(const Job *job);
