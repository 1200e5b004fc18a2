// Why each finding waited, from the samples that it is made of.
#pragma once
#include "analysis/tree.h"
#include "classify/wait_kind.h"

// One process, and for a waker one function of it.
typedef struct {
	SamplePeer peer; // of its longest wait; empty for an interrupt
	uint32_t own;	 // the part of that stack that ends in its own code
	uint64_t ns, longest_ns;
} Party;

typedef struct {
	uint32_t pid;	  // the one that costs most
	uint32_t syscall; // likewise, of its blocked time if that is most of it
	WaitKind kind;	  // likewise
	GArray *wakers;	  // Party, by time; for the waits whose waker is known
	GArray *rivals;	  // the same for those who had its CPU
	uint64_t throttled_ns;
} Causes;

// ranks is as rank_findings() gives it. Returns count Causes.
GArray *causes_find(const Tree *tree, const uint32_t *ranks, size_t count);
