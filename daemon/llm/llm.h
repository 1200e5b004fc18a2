// A language model behind an OpenAI-compatible endpoint. Source goes to no other place.
#pragma once
#include "report/report.h"

// The text is borrowed.
typedef struct {
	const char *url; // NULL if there is no model
	const char *name, *key_path;
	uint32_t seconds;
} ModelSettings;

typedef struct LanguageModel {
	char *url, *name, *authorization; // the last two may be NULL
	char *cache_dir;
	uint32_t seconds;
	guint *quirks; // what its answers have shown so far; shared by threads
} LanguageModel;

LanguageModel *model_new(const ModelSettings *settings, const char *cache_dir, GError **err);
void model_free(LanguageModel *model);

// The answer as plain text, from the cache if it has been asked before. It gives up at the
// deadline, or when the query's asker has gone.
char *model_ask(const LanguageModel *model, const char *task, const char *material, int tokens,
		int64_t deadline_ns, const Query *query, GError **err);

// Asks about the digest's functions, and puts the answers in place of explain's own summaries. What
// fails stays as it was, with a note. model may be NULL.
void model_explain(const LanguageModel *model, json_t *report, CodeDigest *digest,
		   const Query *query);
