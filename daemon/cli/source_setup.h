// Where source is read from, and the model that may see it.
#pragma once
#include "cli/options.h"
#include "llm/llm.h"
#include "sourcecode/roots.h"

typedef struct {
	GPtrArray *folders;
	ModelSettings model_settings;

	SourceRoots *roots;   // NULL without folders
	LanguageModel *model; // NULL without a URL
} SourceSetup;

void source_setup_init(SourceSetup *sources, Options *options, bool with_model);
void source_setup_clear(SourceSetup *sources);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(SourceSetup, source_setup_clear)

// Once the options are read. The model's answers are kept under state_dir, or if that is NULL in
// the user's cache.
bool source_setup_open(SourceSetup *sources, const char *state_dir, GError **err);
