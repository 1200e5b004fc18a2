// What a ranking finds: each finding is a call path, the function to look at in it, and why it
// waited. rank.c makes them. Later passes, such as causes.c and slow_findings.c, each fill in their
// own members from the samples that ranking_finding_of() assigns.
#pragma once
#include "analysis/chain.h"
#include "analysis/tree.h"

// Changes in several threads' functions can be real only together, and a sample can lack a stack.
#define NO_SINGLE_FUNCTION "[no single function]"

typedef struct {
	uint32_t node;
	uint64_t cost; // of the finding, within this node
} PathStep;

// The other side of some waits: one process, and for a waker one function of it.
typedef struct {
	SamplePeer peer; // of its longest wait; empty for an interrupt
	uint32_t own;	 // the part of that stack that ends in its own code
	uint64_t ns, longest_ns;
	double share; // of the waits whose other side is known
} Party;

typedef struct {
	uint32_t pid;	// the one that costs most
	WaitKind kind;	// likewise, of its blocked time
	GArray *wakers; // Party, by time
	GArray *rivals; // the same for those who had its CPU
	uint64_t throttled_ns;
	const Sample *typical; // of what costs most; NULL if it has no sample
	WaitKind typical_kind;
	uint64_t ns, unclear_ns;  // the cost of its own samples, and of those that are unclear
	uint64_t single_waits_ns; // and of those that a chain can begin at
	uint64_t longest_wait_ns;
} Causes;

// A path whose cost a finding has taken in, since it has the same cause.
typedef struct {
	uint32_t process, frame, pid;
	uint64_t cost;
} Joined;

typedef struct {
	uint32_t rank; // from 1
	uint32_t process;
	uint32_t syscall; // the one that costs most
	uint64_t cost;
	uint64_t cost_by_state[STATE_COUNT];
	uint64_t queued; // the part of the cost that other paths spent in line behind this one
	uint64_t samples;
	double variance;
	GArray *path; // PathStep, outermost first; down to where the cost is greatest; can be empty
	guint culprit;	 // in path: the function to look at
	GArray *callees; // PathStep: the culprit's costliest

	Causes causes;	   // only if the ranking has samples
	Chain *chain;	   // or NULL
	GArray *joined;	   // Joined, or NULL
	GArray *slow_runs; // SlowRun, longest first; NULL unless only those were ranked
} Finding;

typedef struct {
	const Tree *tree; // borrowed
	GArray *findings; // costliest first
	GArray *unclear;  // likewise; their samples are in no finding
	GArray *omitted;  // the next ones past the limit, for the verdict
	size_t count;	  // with all past the limit
	// For each node, the rank of the finding that has its samples; 0 if none has, or if they
	// are only in its queue. NULL if the findings share their samples, as rank_paths()'s do.
	uint32_t *node_ranks;
} Ranking;

// An empty list that clears its items.
GArray *findings_new(void);
// Without findings.
Ranking *ranking_new(const Tree *tree);
void ranking_free(Ranking *ranking);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Ranking, ranking_free)

// NULL if there is no such rank.
static inline Finding *ranking_get(const Ranking *ranking, size_t rank)
{
	return rank && rank <= ranking->findings->len ?
		       &g_array_index(ranking->findings, Finding, rank - 1) :
		       NULL;
}

// The finding that the profile's sample of that index adds its cost to, or NULL.
Finding *ranking_finding_of(const Ranking *ranking, guint sample);

static inline const Sample *finding_typical(const Finding *finding)
{
	return finding->causes.typical;
}

static inline bool finding_is_of_tasks(const Finding *finding)
{
	return finding_typical(finding) && finding_typical(finding)->kind == SAMPLE_TASK;
}

static inline bool finding_is_unclear(const Finding *finding)
{
	return 2 * finding->causes.unclear_ns > finding->causes.ns;
}

// Of its cost, from sampling.
uint64_t finding_error(const Finding *finding);
// The last node of its path, or 0.
uint32_t finding_leaf(const Finding *finding);
// The node at which its chain ends; 0 if it has none, or if that thread is not in the tree.
uint32_t finding_cause_node(const Tree *tree, const Finding *finding);
// That step's frame, at the line that calls the next; the last one's where it costs most itself.
uint32_t finding_frame(const Tree *tree, const Finding *finding, guint step);
// Borrowed from the dictionary.
const char *finding_culprit_name(const Tree *tree, const Finding *finding);
// The function that a zoom could confirm it in, or NULL.
const Frame *finding_zoom_frame(const Tree *tree, const Finding *finding);
