// How far an answer can be trusted.
#pragma once
#include "model/query.h"

typedef struct {
	uint64_t samples, total; // that the metric counts and that are shown
	uint64_t by_state[STATE_COUNT];
	uint64_t idle_hidden_ns;
	double complete_stacks, named_frames; // shares, by weight
	uint64_t threshold_ns;		      // the highest that a shown wait was sampled at
	size_t threads;
	uint64_t task_ns; // for which tasks were held up, whatever the metric
} Quality;

// Also adds to the profile a note for each loss, each weakness, and an empty answer.
Quality quality_assess(Profile *profile, const Query *query, bool show_idle);
