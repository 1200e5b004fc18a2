// A language server on standard input and output, which shows a profile beside the code.
#pragma once
#include "model/query.h"

typedef struct {
	Query *query;	  // if it has no roots, the editor's folders serve as those
	const char *path; // of the file to load again when it changes; NULL to ask a daemon now and
			  // then
	// The profile as it is now, with the query's metric chosen.
	Profile *(*load)(void *context, GError **err);
	void *context;
} LspSettings;

// Returns whether the editor shut it down in order. Sets err only if its input broke.
bool lsp_serve(const LspSettings *settings, GError **err);
