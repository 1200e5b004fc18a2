// The threads that are waiting at the window's last moment with data, and the deadlocks among them.
#pragma once
#include "analysis/stuck_tasks.h"
#include "analysis/verdict.h"
#include "model/query.h"

typedef struct {
	const Sample *sample; // its wait
	const Thread *thread;
	uint64_t age_ns;
	uint32_t owner_tid; // of its mutex; 0 if unknown
	WaitKind kind;	    // if it is blocked
	bool is_idle, is_deadlocked;
	const Chain *chain; // only for the first of a group; can be NULL
	uint32_t own;	    // the part of its stack that ends in its own code
	size_t group;	    // from 1: those with one process name and one stack

	// What the order goes by.
	uint64_t group_key;
	uint64_t group_ns; // the age of the group's oldest
	bool group_is_deadlocked;
} Waiter;

// Why a wait that was going on can be missing.
typedef enum { MISSING_NONE, MISSING_IMPORTED, MISSING_UNREAD, MISSING_ROLLED } MissingWaits;

typedef struct {
	int64_t time_ns;      // the window's last that was captured
	bool has_data;	      // a selected thread was alive then
	int64_t last_seen_ns; // when any of them last was
	MissingWaits missing;
	GArray *waiters;      // those to show, the most urgent group first
	GPtrArray *deadlocks; // each a GArray of tids (uint32_t), in the order that they wait
	size_t idle_hidden, omitted;
	size_t unknown_owners; // so many wait for a lock without an owner_tid
	const Waiter *worst;   // the first that is held up for long, or NULL
	bool has_unclear;      // for that long
	BlindSpots blind_spots;
	GPtrArray *chains; // owns the waiters'
	StuckTasks tasks;
} Stuck;

// Borrows profile. The limit is on groups.
Stuck *stuck_new(const Profile *profile, const Query *query, size_t limit);
void stuck_free(Stuck *stuck);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Stuck, stuck_free)
