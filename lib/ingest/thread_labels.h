// Works out a thread's labels. For one thread only.
#pragma once
#include "records/stream.h"

// What the threads of a process share. The strings are GRefStrings, or NULL.
typedef struct {
	char *exe, *argv;
	bool argv_cut;
} Program;

void program_set_argv(Program *program, const char *bytes, size_t length, bool cut);
void program_copy(Program *to, const Program *from);
void program_clear(Program *program);

typedef struct Labeller Labeller;

Labeller *labeller_new(const char *host);
void labeller_free(Labeller *labeller);
void labeller_add_cgroup(Labeller *labeller, const struct cgroup_record *record);

// A Thread that belongs to no dictionary yet.
typedef struct {
	struct identity who;
	Thread thread;
	char *labels[LABEL_STRINGS], *argv;
	uint64_t edition; // of the labeller, when the labels were last known to be right
	uint64_t batch;	  // which batch index is for
	uint32_t index;
} LabelledThread;

LabelledThread *labelled_thread_new(Labeller *labeller, const struct event *event,
				    const Program *program, int64_t start_ns);
void labelled_thread_free(LabelledThread *labelled);

// Whether the event's thread still has these labels.
bool labelled_thread_fits(const Labeller *labeller, LabelledThread *labelled,
			  const struct event *event);

// Adds it to the dictionary of the batch with that number, once.
uint32_t labelled_thread_index(Labeller *labeller, LabelledThread *labelled, Dict *dict,
			       uint64_t batch);
