// The code and costs of an explanation's main functions, for a language model, and what that says
// of them. All is copied, so that the profile need not stay in memory while the model works.
#pragma once
#include "sourcecode/explanation.h"

typedef struct {
	char *name;
	uint64_t cost;
} NamedCost;

typedef struct {
	guint step; // in the explanation's path
	int callee; // among that step's callees; -1 for the step itself
	char *name, *caller;
	char *code, *costly_line;
	uint64_t cost, own_cost, state_ns[STATE_COUNT];
	GArray *callees; // NamedCost

	char *summary; // the model's, or NULL
} DigestFunction;

typedef struct {
	GArray *functions; // from the culprit up, so that a slow model gets to what matters
	uint64_t total;
	MetricInfo metric;

	// Set by whoever asks, and freed with the digest. Each can be NULL.
	bool has_model;
	char *model_name, *suggestion, *note;
} CodeDigest;

CodeDigest *code_digest_new(const Explanation *explanation, Metric metric);
void code_digest_free(CodeDigest *digest);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CodeDigest, code_digest_free)
