// A chunk whose stacks are unwound but not yet named. It holds no stack bytes.
#pragma once
#include "ingest/unwound_stack.h"
#include "model/profile.h"

// Some frames of a kernel stack, leaf first. Taken several at a time, they need fewer lookups.
typedef struct {
	uint32_t callers; // the next link, or 0
	uint32_t count;
	uint64_t addresses[7];
} KernelLink;

typedef struct {
	uint32_t user;	 // in Batch.stacks
	uint32_t kernel; // in Batch.links
	uint32_t from_hook, in_softirq;
} RawStack;

typedef struct {
	Profile *profile; // until it is named, stacks are indexes into wholes, and kept one into
			  // stacks
	Intern frames;	  // RawFrame, each with its references
	Intern stacks;	  // Stack
	Intern links;	  // KernelLink
	Intern wholes;	  // RawStack

	uint32_t syscalls[512]; // the names of the usual ones; 0 until added

	uint64_t number;
	bool is_warm_up; // to be named, but not stored
	GArray *waits;	 // WaitEvidence
	GArray *tasks;	 // TaskEvidence
} Batch;

// Each needs another number, and not 0.
Batch *batch_new(uint64_t number);
void batch_free(Batch *batch);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Batch, batch_free)

// Returns its name, in the profile's dictionary.
uint32_t batch_add_syscall(Batch *batch, uint32_t number, bool is_compat);
// Returns what a sample's stack is to be.
uint32_t batch_add_stack(Batch *batch, const UnwoundStack *unwound);
// Returns what its kept is to be, if so many of that whole stack's user frames go on.
uint32_t batch_prefix(const Batch *batch, uint32_t whole, const UnwoundStack *unwound,
		      size_t frames);
