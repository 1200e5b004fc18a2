// Decides when to look at each process's tasks, and makes a record of each look. Looks come at
// random moments, and together keep within a share of one CPU. For one thread only.
#pragma once
#include "runtime/code_sender.h"

typedef struct TaskWatch TaskWatch;

// Borrows all three.
TaskWatch *task_watch_new(Readers *readers, CodeSender *codes, const RuntimeHooks *hooks);
void task_watch_free(TaskWatch *watch);
// After each sweep.
void task_watch_tidy(TaskWatch *watch);

// For each event of a process with that runtime. may_begin: it shows that there may be tasks.
void task_watch_see(TaskWatch *watch, const struct event *event, const struct interpreter *runtime,
		    bool may_begin);

// Makes the looks that are due, and returns when the next one is, or INT64_MAX.
int64_t task_watch_look(TaskWatch *watch);
// A look is made now, while the stream lags. This emits those that it has reached.
void task_watch_emit_until(TaskWatch *watch, int64_t time_ns);
