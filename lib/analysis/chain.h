// Follows a wait to whoever ends it or holds what it wants, and asks what that thread was doing
// meanwhile. If it was waiting too, the chain goes on.
#pragma once
#include "classify/wait_kind.h"

typedef struct {
	const Sample *sample; // what the thread did; for a wait, its last part
	uint32_t stack;	      // the sample's, or for code that ran, what most samples share
	uint32_t own;	      // the part of that which ends in its own code
	WaitKind kind;	      // if it was blocked
} Hop;

typedef struct {
	const Sample *victim; // the last part of one wait that leads there
	GArray *hops;	      // Hop, from the victim's blocker to the cause
	double share;	      // of the waits that could be followed, those that lead there
	bool is_cycle;	      // the last waits for an earlier one, or for the victim
	bool is_unseen;	      // the last has a request, but only waits for work
	GPtrArray *ran;	      // if the last one ran: its samples
} Chain;

typedef struct Chains Chains;

// Borrows profile, whose dictionary must not grow meanwhile.
Chains *chains_new(const Profile *profile);
void chains_free(Chains *chains);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Chains, chains_free)

// A rollup's sum of a thread's waits has no times to go by.
static inline bool chain_can_begin_at(const Sample *sample)
{
	return sample->kind == SAMPLE_TASK ||
	       (sample->kind == SAMPLE_BLOCKED && !(sample->flags & SAMPLE_SUM));
}

// The chain that most of the victims (blocked samples) have, or NULL.
Chain *chain_find(Chains *chains, const GPtrArray *victims);
// Where it stops at a wait that says no more, goes on as that thread's other waits at that place
// do.
void chain_extend(Chains *chains, Chain *chain);
void chain_free(Chain *chain);

static inline const Hop *chain_end(const Chain *chain)
{
	return &g_array_index(chain->hops, Hop, chain->hops->len - 1);
}

// Equal for samples of one program whose own code ends in one function. Never 0.
uint64_t chains_place(Chains *chains, const Sample *sample);
