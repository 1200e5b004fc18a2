// A tree's cost by source line, by function within its file, and by call.
#pragma once
#include "analysis/tree.h"

typedef struct {
	uint64_t all, by_state[STATE_COUNT];
} Amount;

// A line, or a function. A frame without a line counts as one line for its whole function.
// However often it is on a stack, the total has that stack once.
typedef struct {
	uint32_t frame; // the one with the most cost
	uint32_t file;
	Amount own, total;
	// For a function: over its outermost calls.
	uint64_t runs, cut_runs, latency_ns[ESTIMATES], longest_ns[ESTIMATES];
} CodeCost;

typedef struct {
	uint32_t frame;		 // the caller's, at the line of the call
	uint32_t caller, callee; // in functions
	uint64_t cost;
} CallCost;

typedef struct {
	GArray *lines, *functions; // CodeCost; element 0 is nothing
	GArray *calls;		   // CallCost, costliest first
} CodeCosts;

// Of the samples at and below a node; 0 for all. files is as frame_files() gives it.
CodeCosts *code_costs_new(const Tree *tree, const uint32_t *files, uint32_t node);
void code_costs_free(CodeCosts *costs);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CodeCosts, code_costs_free)

// The lines (CodeCost) of the whole tree, by their own cost.
GArray *costliest_lines(const Tree *tree, const uint32_t *files);
