// One call path, with a line on what each function does and what it spends its time on.
#pragma once
#include "analysis/finding.h"
#include "model/query.h"
#include "sourcecode/listing.h"

typedef enum {
	SUMMARY_COMMENT,
	SUMMARY_SIGNATURE,
	SUMMARY_LINE, // for a lambda, or a script's top level
	SUMMARY_KIND, // of work, for code without source
} SummaryOrigin;

// The parts of a function's cost that are not in its callees.
typedef struct {
	uint64_t running, blocked, runnable;
	uint64_t stateless; // of a metric that knows no states
	uint64_t interrupts;
} OwnCosts;

typedef struct {
	uint32_t node;
	FrameSource place;
	char *summary; // NULL if nothing is known of it
	SummaryOrigin summary_from;
	bool is_on_path;
	// Only for a step of the path.
	OwnCosts own;
	GArray *callees; // ExplainedCall: the costliest
} ExplainedCall;

typedef struct {
	Tree *tree;
	SourceMap *map;
	Ranking *ranking;	// NULL if the query names a function or a path
	const Finding *finding; // NULL then too, or if there is none of that rank
	uint32_t leaf;		// 0 if there is nothing to explain
	GArray *path;		// ExplainedCall, outermost first
	guint culprit;		// in path
	Listing *excerpt;	// around the culprit's line or its nearest caller's; can be NULL
	uint32_t excerpt_line;
} Explanation;

// Borrows profile.
Explanation *explanation_new(Profile *profile, const Query *query);
void explanation_free(Explanation *explanation);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Explanation, explanation_free)
